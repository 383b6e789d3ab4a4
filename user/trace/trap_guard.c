#include "trace/trap_guard.h"

#include <glib.h>

/* A sample's trap, with cold caches, and the decision not to keep it. The probes cannot time the first. */
#define TRAP_S 2.5e-6
/* A burst may spend at once the share of this much CPU time. Breaks blur a short trace most, and this spares
 * most short traces any. */
#define BURST_S 40.0
#define LEAST_DUTY 0.01

struct trap_guard trap_guard_new(double share)
{
    return (struct trap_guard){share, share * BURST_S, 1, true};
}

void trap_guard_review(struct trap_guard *guard, struct shift_reading shift)
{
    /* All are of a whole period. A JVM that is mostly idle has a core to spare. */
    double allowed_s = guard->share * MAX(shift.jvm_s, shift.seconds) / guard->duty;
    double spent_s = shift.traps * TRAP_S, unguarded_s = spent_s / guard->duty;

    guard->spares_large = shift.outside_traps * TRAP_S / guard->duty <= allowed_s;
    guard->credit_s = CLAMP(guard->credit_s + allowed_s - spent_s, 0, guard->share * BURST_S);
    allowed_s += guard->credit_s;
    guard->duty = unguarded_s > allowed_s ? MAX(allowed_s / unguarded_s, LEAST_DUTY) : 1;
}
