/* Decides how much to leave out, so that the probes keep to a share of the JVM's CPU time. */
#pragma once

#include <stdbool.h>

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
    double duty;       /* the part of each period for which they are on */
    double pace;       /* of the JVM's own work while they are on, next to that while they are off */
    bool spares_large; /* the probe that tells of large objects costs too little to take it off */
};

struct shift_reading {
    double seconds, jvm_s;
    double traps, outside_traps;
};

struct trap_guard trap_guard_new(double max_cpu_share);
void trap_guard_review(struct trap_guard *guard, struct shift_reading shift);
