/* Decides how much to leave out, so that the probes keep to a share of the JVM's CPU time. */
#pragma once

/* For the stack walks of exact sources. */
struct cpu_guard {
    double share;
    double credit_s;          /* what a burst may still spend beyond the share */
    double jvm_s, captures_s; /* at the last review */
    unsigned tosses;          /* one object in 2^tosses is captured */
};

struct cpu_guard cpu_guard_new(double share);

/* Both times count from the attach. */
void cpu_guard_review(struct cpu_guard *guard, double jvm_s, double captures_s);

/* For the traps of the sampling probes, which only taking them off can save. */
struct trap_guard {
    double share, credit_s;
    double duty; /* the part of each period for which they are on */
};

struct trap_guard trap_guard_new(double share);

/* Both times are of the latest shift alone. */
void trap_guard_review(struct trap_guard *guard, double jvm_s, double traps_s);
