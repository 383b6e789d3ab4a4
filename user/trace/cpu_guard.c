#include "trace/cpu_guard.h"

#include <glib.h>

/* A burst may spend at once the share of this much CPU time. At 5%, that covers millions of objects. */
#define BURST_S 600.0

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
