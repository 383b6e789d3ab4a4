#include "trace/sampling_guard.h"

#include <glib.h>

#include "bpf/contract.h"

/* A sample's trap, with cold caches, and the decision not to keep it. The probes cannot time the first. */
#define TRAP_S 2.5e-6
/* A burst may spend at once the share of this much CPU time. Breaks blur a short trace most, and this spares
 * most short traces any. */
#define BURST_S 40.0
#define LEAST_DUTY 0.01
/* A walk with cold caches takes 10 to 15 µs, so these cost a busy core a third of a percent. A limit above
 * the usual one buys more. */
#define LASTING_SAMPLES_PER_CORE_S 250.0
#define USUAL_SHARE 0.05
#define BURST_SAMPLES 15000.0

struct sampling_guard sampling_guard_new(double share)
{
    return (struct sampling_guard){share, share * BURST_S, BURST_SAMPLES, MOST_SAMPLES_PER_S, 1, true};
}

static void review_walks(struct sampling_guard *guard, struct shift_reading shift)
{
    double period_s = shift.seconds / guard->duty;
    double lasting =
        LASTING_SAMPLES_PER_CORE_S * MAX(shift.jvm_s / shift.seconds, 1) * MAX(guard->share / USUAL_SHARE, 1);

    guard->spare_samples = CLAMP(guard->spare_samples + lasting * period_s - shift.kept, 0, BURST_SAMPLES);
    guard->samples_per_s = MIN(lasting + guard->spare_samples / period_s, MOST_SAMPLES_PER_S);
}

void sampling_guard_review(struct sampling_guard *guard, struct shift_reading shift)
{
    /* All are of a whole period. A JVM that is mostly idle has a core to spare. */
    double allowed_s = guard->share * MAX(shift.jvm_s, shift.seconds) / guard->duty;
    double spent_s = shift.traps * TRAP_S, unguarded_s = spent_s / guard->duty;

    review_walks(guard, shift);
    guard->spares_large = shift.outside_traps * TRAP_S / guard->duty <= allowed_s;
    guard->credit_s = CLAMP(guard->credit_s + allowed_s - spent_s, 0, guard->share * BURST_S);
    allowed_s += guard->credit_s;
    guard->duty = unguarded_s > allowed_s ? MAX(allowed_s / unguarded_s, LEAST_DUTY) : 1;
}
