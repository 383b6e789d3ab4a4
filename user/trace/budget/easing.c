#include "trace/budget/easing.h"

#include <math.h>

#include "base/clock.h"
#include "trace/budget/crews.h"

#define UNKEPT_SAMPLE_S 0.3e-6
#define QUICKEST_WALK_S 2e-6
#define ROOM_DOUBLES_AFTER_S 10.0

static void ration_samples(struct easing *easing, struct budget *budget, volatile struct state *state,
                           double seconds)
{
    const volatile struct meter *meters = state->budget.meters;
    struct sample_counts now = state->samples;
    uint64_t traps_ns = meters[CREW_SAMPLES].traps_ns + meters[CREW_LARGE_SAMPLES].traps_ns;
    uint64_t spent_ns = meters[CREW_SAMPLES].spent_ns + meters[CREW_LARGE_SAMPLES].spent_ns;
    double offered = (double)(now.offered - easing->samples.offered),
           kept = (double)(now.kept - easing->samples.kept);
    double traps_s = in_seconds(traps_ns - easing->sampling_traps_ns) + offered * UNKEPT_SAMPLE_S;

    easing->traps = lately(easing->traps, traps_s, seconds);
    easing->walks = lately(easing->walks, in_seconds(spent_ns - easing->sampling_ns) - traps_s, seconds);
    easing->kept_per_s = lately(easing->kept_per_s, kept, seconds);
    easing->sampling_ns = spent_ns;
    easing->sampling_traps_ns = traps_ns;
    if (offered)
        budget->accounts[CREW_SAMPLES].wants_more = kept < offered;
    state->budget.samples_per_s = lround(budget_samples_per_s(
        budget, easing->traps, MAX(easing->walks / MAX(easing->kept_per_s, 1), QUICKEST_WALK_S)));
}

/* At the pace of the shift before. */
static void estimate_unsampled(struct easing *easing, volatile struct state *state, double seconds)
{
    if (easing->was_resting) {
        state->samples.unsampled_bytes += llround(easing->bytes / easing->worked_s * seconds);
    } else {
        double memory = exp(-seconds);

        easing->bytes =
            easing->bytes * memory + (double)(state->samples.covered_bytes + state->samples.missed_bytes -
                                              easing->samples.covered_bytes - easing->samples.missed_bytes);
        easing->worked_s = easing->worked_s * memory + seconds;
    }
    easing->was_resting = crew_is_resting(state, CREW_SAMPLES);
}

void easing_note_passes(struct easing *easing, const volatile struct state *state, double seconds)
{
    uint64_t passes_ns = state->budget.passes_ns;

    easing->passes = lately(easing->passes, in_seconds(passes_ns - easing->passes_ns), seconds);
    easing->passes_ns = passes_ns;
}

void easing_review(struct easing *easing, struct budget *budget, volatile struct state *state, double seconds,
                   uint32_t max_objects)
{
    ration_samples(easing, budget, state, seconds);
    estimate_unsampled(easing, state, seconds);
    easing->samples = state->samples;
    easing->untroubled_s += seconds;
    if (easing->untroubled_s >= ROOM_DOUBLES_AFTER_S) {
        easing->untroubled_s = 0;
        state->budget.cpu_room = MIN(2 * state->budget.cpu_room, max_objects);
    }
}

bool easing_shrink_tables(struct easing *easing, struct budget *budget, volatile struct state *state)
{
    uint32_t entries = table_entries(&state->tables[TABLE_YOUNG]) + table_entries(&state->tables[TABLE_OLD]);
    const struct account *account = &budget->accounts[CREW_COLLECTIONS];

    if (entries <= FEWEST_ENTRIES || account->demand - easing->passes >= account->rate)
        return false;
    state->budget.cpu_room = MAX(entries / 2, FEWEST_ENTRIES);
    easing->untroubled_s = 0;
    budget_forgive(budget, CREW_COLLECTIONS);
    return true;
}
