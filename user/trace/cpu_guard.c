#include "trace/cpu_guard.h"

#include <glib.h>

/* A burst may spend at once the share of this much CPU time. At 5%, that covers millions of objects. */
#define BURST_S 600.0

/* A sample's trap, with cold caches, and the decision not to keep it. The probes cannot time the first. */
#define TRAP_S 2.5e-6
/* Traps get less of the limit than walks do, as samples lose less by a break than exact counts. */
#define TRAP_PART 0.1
#define TRAP_BURST_S 0.1
/* Twice the samples that are kept, so that a break never makes them scarce. */
#define FREE_TRAPS_PER_S 2000
#define LEAST_DUTY 0.01
/* TRAP_S is too rough to tell a JVM's pace beyond this. */
#define LEAST_PACE 0.1

enum {
    MOST_TOSSES = 10
};

struct cpu_guard cpu_guard_new(double share)
{
    return (struct cpu_guard){.share = share, .credit_s = share * BURST_S};
}

void cpu_guard_review(struct cpu_guard *guard, double jvm_s, double captures_s)
{
    double allowed_s = guard->share * MAX(jvm_s - guard->jvm_s, 0), spent_s = captures_s - guard->captures_s;

    guard->jvm_s = jvm_s;
    guard->captures_s = captures_s;
    guard->credit_s = CLAMP(guard->credit_s + allowed_s - spent_s, 0, guard->share * BURST_S);
    while (!guard->credit_s && spent_s > allowed_s && guard->tosses < MOST_TOSSES) {
        guard->tosses++;
        spent_s /= 2;
    }
    while (guard->tosses && 2 * spent_s <= allowed_s) {
        guard->tosses--;
        spent_s *= 2;
    }
}

struct trap_guard trap_guard_new(double max_cpu_share)
{
    return (struct trap_guard){max_cpu_share * TRAP_PART, TRAP_BURST_S, 1, 1, true};
}

void trap_guard_review(struct trap_guard *guard, struct shift_reading shift)
{
    double spent_s = shift.traps * TRAP_S;
    double due_s = MAX(guard->share * shift.jvm_s, FREE_TRAPS_PER_S * TRAP_S * shift.seconds);
    /* These two are of a whole period. */
    double allowed_s = due_s / guard->duty, unguarded_s = spent_s / guard->duty;

    guard->credit_s = CLAMP(guard->credit_s + allowed_s - spent_s, 0, TRAP_BURST_S);
    allowed_s += guard->credit_s;
    guard->duty = unguarded_s > allowed_s ? MAX(allowed_s / unguarded_s, LEAST_DUTY) : 1;
    guard->pace = shift.jvm_s > 0 ? MAX(1 - spent_s / shift.jvm_s, LEAST_PACE) : 1;
    guard->spares_large = shift.outside_traps * TRAP_S <= due_s;
}
