#include "trace/epoch.h"

#include "trace/budget/crews.h"

bool epoch_objects_are_moving(const volatile struct state *state)
{
    return state->cycle.is_moving[GENERATION_YOUNG] || state->cycle.is_moving[GENERATION_OLD];
}

/* A JVM that is running out of memory does little but full collections. It can still be read while they mark.
 */
static bool observe(struct epoch *epoch)
{
    struct heap_activity activity;

    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    epoch->passes = __atomic_load_n(&epoch->state->passes, __ATOMIC_ACQUIRE);
    epoch->program_clock = epoch->is_concurrent ? epoch->state->program_clock : 0;
    activity = epoch->runtime->kind->heap_activity(epoch->runtime);
    epoch->collections = activity.collections;
    epoch->is_marking = epoch->state->cycle.stage == STAGE_FULL_MARKING;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return !activity.has_ended &&
           (!activity.in_pause || epoch->is_marking || epoch->state->cycle.stage == STAGE_DUMPING) &&
           !(epoch->program_clock & 1) && !epoch_objects_are_moving(epoch->state) &&
           !crew_is_resting(epoch->state, CREW_COLLECTIONS) && !(epoch->passes & PASSES_IN_PROGRESS) &&
           epoch->passes == epoch->state->passes;
}

bool epoch_begin(struct epoch *epoch, const struct probes *probes, struct runtime *runtime)
{
    *epoch = (struct epoch){.state = probes->state,
                            .runtime = runtime,
                            .is_concurrent = probes->settings->following.is_concurrent};
    runtime->kind->forget_heap(runtime);
    return observe(epoch);
}

bool epoch_holds(const struct epoch *epoch)
{
    struct epoch now = *epoch;

    return observe(&now) && now.passes == epoch->passes && now.collections == epoch->collections &&
           now.is_marking == epoch->is_marking && now.program_clock == epoch->program_clock;
}

void bookmark_set(struct probes *probes, enum bookmark bookmark, uint64_t address)
{
    volatile struct entry *entry = &probes->state->bookmarks[bookmark];

    entry->placed_in = probes->state->era;
    /* We do not know its past, so G1's marking must not judge it. */
    entry->flags = ENTRY_LEFT_IN_PLACE;
    __atomic_store_n(&entry->address, address, __ATOMIC_RELEASE);
}

uint64_t bookmark_address(const struct probes *probes, enum bookmark bookmark)
{
    return probes->state->bookmarks[bookmark].address;
}
