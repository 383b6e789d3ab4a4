/* Decides how many objects to pass over, so that stack walks keep to a share of the JVM's CPU time. */
#pragma once

struct cpu_guard {
    double share;
    double credit_s;          /* what a burst may still spend beyond the share */
    double jvm_s, captures_s; /* at the last review */
    unsigned tosses;          /* one object in 2^tosses is captured */
};

struct cpu_guard cpu_guard_new(double share);

/* Both times count from the attach. */
void cpu_guard_review(struct cpu_guard *guard, double jvm_s, double captures_s);
