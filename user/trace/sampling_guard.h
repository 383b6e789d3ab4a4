/* Decides how many samples get a stack walk, and for how much of the time their probes are on. Only taking
 * them off can save their traps. */
#pragma once

#include <stdbool.h>

struct sampling_guard {
    double share, credit_s;
    double spare_samples; /* what a burst may still keep beyond the lasting rate */
    double samples_per_s;
    double duty;       /* the part of each period for which they are on */
    bool spares_large; /* the probe that tells of large objects costs too little to take it off */
};

struct shift_reading {
    double seconds, jvm_s;
    double traps, outside_traps, kept;
};

struct sampling_guard sampling_guard_new(double share);
void sampling_guard_review(struct sampling_guard *guard, struct shift_reading shift);
