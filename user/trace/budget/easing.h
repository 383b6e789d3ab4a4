/* Two crews can be made cheaper without a rest: sampling by keeping fewer samples, and the following of
 * collections by keeping fewer entries. */
#pragma once

#include <stdint.h>

#include "trace/budget/budget.h"

struct easing {
    struct sample_counts samples; /* at the last review */
    uint64_t sampling_ns, sampling_traps_ns, passes_ns;
    double traps, walks, kept_per_s, passes; /* lately */
    double untroubled_s;                     /* since the tables last had to shrink */
    double bytes, worked_s;                  /* lately allocated while sampling worked, and in how long */
    bool was_resting;
};

/* In each review: the first before any crew is sent to rest, and the second after. */
void easing_note_passes(struct easing *easing, const volatile struct state *state, double seconds);
void easing_review(struct easing *easing, struct budget *budget, volatile struct state *state, double seconds,
                   uint32_t max_objects);

/* For collections that have run out of budget. False if fewer entries would not help. */
bool easing_shrink_tables(struct easing *easing, struct budget *budget, volatile struct state *state);
