#include "trace/epoch.h"

/* A JVM that is running out of memory does little but full collections. It can still be read while they mark.
 */
static bool observe(struct epoch *epoch)
{
    struct heap_activity activity;

    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    epoch->passes = epoch->state->passes;
    activity = heap_activity(epoch->heap);
    epoch->collections = activity.collections;
    epoch->is_marking = epoch->state->stage == STAGE_FULL_MARKING;
    return !activity.has_ended && (!activity.in_pause || epoch->is_marking) && epoch->passes % 2 == 0 &&
           epoch->passes == epoch->state->passes;
}

bool epoch_begin(struct epoch *epoch, const struct probes *probes, struct heap *heap)
{
    *epoch = (struct epoch){.state = probes->state, .heap = heap};
    heap_forget(heap);
    return observe(epoch);
}

bool epoch_holds(const struct epoch *epoch)
{
    struct epoch now = *epoch;

    return observe(&now) && now.passes == epoch->passes && now.collections == epoch->collections &&
           now.is_marking == epoch->is_marking;
}

void bookmark_set(struct probes *probes, enum bookmark bookmark, uint64_t address)
{
    volatile struct entry *entry = &probes->state->bookmarks[bookmark];

    entry->placed_at = probes->state->collections;
    /* We do not know its past, so G1's marking must not judge it. */
    entry->flags = ENTRY_LEFT_IN_PLACE;
    entry->address = address;
}

uint64_t bookmark_address(const struct probes *probes, enum bookmark bookmark)
{
    return probes->state->bookmarks[bookmark].address;
}
