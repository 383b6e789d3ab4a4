#include "trace/cpu_guard.h"

#include <glib.h>

/* A burst may spend at once the share of this much CPU time. At 5%, that covers millions of objects. */
#define BURST_S 600.0

/* Less, as samples lose little by a break. At 5%, it covers over half a million traps. */
#define TRAP_BURST_S 20.0
#define LEAST_DUTY 0.01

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

struct trap_guard trap_guard_new(double share)
{
    return (struct trap_guard){share, share * TRAP_BURST_S, 1};
}

void trap_guard_review(struct trap_guard *guard, double jvm_s, double traps_s)
{
    double allowed_s = guard->share * MAX(jvm_s, 0) / guard->duty, unguarded_s = traps_s / guard->duty;

    guard->credit_s = CLAMP(guard->credit_s + allowed_s - traps_s, 0, guard->share * TRAP_BURST_S);
    allowed_s += guard->credit_s;
    guard->duty = unguarded_s > allowed_s ? MAX(allowed_s / unguarded_s, LEAST_DUTY) : 1;
}
