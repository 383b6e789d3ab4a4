/* Decides for how much of the time the sampling probes are on. Only taking them off can save their traps. */
#pragma once

#include <stdbool.h>

struct trap_guard {
    double share, credit_s;
    double duty;       /* the part of each period for which they are on */
    bool spares_large; /* the probe that tells of large objects costs too little to take it off */
};

struct shift_reading {
    double seconds, jvm_s;
    double traps, outside_traps;
};

struct trap_guard trap_guard_new(double share);
void trap_guard_review(struct trap_guard *guard, struct shift_reading shift);
