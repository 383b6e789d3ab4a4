#include "trace/budget/crews.h"

#include "base/clock.h"

static void abandon_up_to(volatile struct state *state, __u64 id)
{
    state->abandoned_id = id;
    state->cycle = (struct cycle_state){0};
    for (int i = 0; i < BOOKMARKS; i++)
        state->bookmarks[i].address = 0;
    __atomic_fetch_add(&state->passes, PASS_BEGUN - 1, __ATOMIC_SEQ_CST);
}

static void stop_following(volatile struct state *state)
{
    abandon_up_to(state, ID_DEAD - 1);
}

/* As at the attach, a collection that is under way finds nothing to follow. */
static void follow_anew(volatile struct state *state)
{
    abandon_up_to(state, state->last_id);
}

static void hold_clock(volatile struct state *state)
{
    state->program_clock = program_clock_set(state->program_clock, now_ns(), false);
}

static void release_clock(volatile struct state *state)
{
    state->program_clock = program_clock_set(state->program_clock, now_ns(), true);
}

static void forget_code(volatile struct state *state)
{
    __atomic_fetch_add(&state->class_generation, 1, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&state->code_generation, 1, __ATOMIC_SEQ_CST);
}

struct crew_rules crew_rules(enum crew crew)
{
    static const struct crew_rules rules[CREW_FIRST_OF_HANDLES] = {
        [CREW_COLLECTIONS] = {CREW_COLLECTIONS, false, stop_following, follow_anew},
        [CREW_SAFEPOINTS] = {CREW_SAFEPOINTS, false, hold_clock, release_clock},
        [CREW_UNLOADING] = {CREW_UNLOADING, false, forget_code, forget_code},
        [CREW_OBJECTS] = {.needs = CREW_COLLECTIONS},
        [CREW_LARGE_SAMPLES] = {.needs = CREW_COLLECTIONS},
        [CREW_SAMPLES] = {.needs = CREW_LARGE_SAMPLES},
    };

    if (crew < CREW_FIRST_OF_HANDLES)
        return rules[crew];
    return (struct crew_rules){releases_of(space_of(crew)), .has_grace = crew == releases_of(space_of(crew))};
}
