/* What is particular to each crew of probes: whose work it depends on, and what its rest means for the
 * others. */
#pragma once

#include "bpf/contract.h"

struct crew_rules {
    enum crew needs; /* it rests whenever that one does; itself if it needs none */
    bool has_grace;  /* past its limit it stays on a little, to see the release of what it has just seen
                        acquired */
    void (*begin_rest)(volatile struct state *state); /* called again once its probes are off */
    void (*end_rest)(volatile struct state *state);   /* with its probes back, but not yet working */
};

/* A crew comes after the one that it needs. */
struct crew_rules crew_rules(enum crew crew);

static inline bool crew_is_armed_by_growth(enum crew crew)
{
    return crew >= releases_of(FIRST_ARMED_SPACE);
}

/* Whether its sites have missed anything for lack of time. */
static inline bool crew_has_rested(const volatile struct state *state, enum crew crew)
{
    return state->budget.meters[crew].rests || (state->budget.meters[crew].phase != PHASE_WORKING &&
                                                state->budget.meters[crew].phase != PHASE_UNARMED);
}

static inline bool crew_has_been_armed(const volatile struct state *state, enum crew crew)
{
    return state->budget.meters[crew].spent_ns;
}

static inline bool crew_is_resting(const volatile struct state *state, enum crew crew)
{
    return state->budget.meters[crew].phase == PHASE_RESTING;
}
