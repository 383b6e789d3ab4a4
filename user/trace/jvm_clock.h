/* Time as the JVM lives it: none passes while it is stopped or frozen. All times count from the attach. */
#pragma once

#include "ledger/snapshot.h"
#include "runtime/runtime.h"
#include "trace/probes.h"

struct jvm_clock;

struct jvm_time {
    double running_s;
    double program_s; /* less the safepoints, and whatever may have been a stop */
    struct stoppage stoppage;
};

struct jvm_clock *jvm_clock_new(struct runtime *runtime, const struct probes *probes);
void jvm_clock_free(struct jvm_clock *clock);
void jvm_clock_start(struct jvm_clock *clock, double start_s);

struct jvm_time jvm_clock_read(struct jvm_clock *clock);

/* Cheap enough for every turn of a loop, and a moment old at most. A stop's ends are placed between two
 * calls. */
struct jvm_time jvm_clock_glance(struct jvm_clock *clock);

/* The running time at an earlier moment of the wall clock. */
double jvm_clock_running_at(const struct jvm_clock *clock, double wall_s);
