/* Reads the accounts outside the heap, from the kernel and the JVM. It needs neither eBPF nor symbols. */
#pragma once

#include "ledger/snapshot.h"
#include "runtime/runtime.h"

struct gauges;

struct gauges *gauges_new(struct runtime *runtime, struct names *names);
void gauges_free(struct gauges *gauges);

struct gauging {
    double core_share; /* for what takes long to read: until it is due again, its last figures stand; 1 for a
                          last report */
    double steep_rise; /* of its resident memory: a new height earns all of the share only from this on */
    bool wants_parts;  /* for a report */
    bool has_used_unsafe; /* so there may be direct buffers by now */
    uint64_t examined_id; /* while classes are traced: the newest capture that an old collection has met */
};

/* The last reading outlives the JVM. Its `parts` are the caller's to unref. */
struct gauge_reading gauges_read(struct gauges *gauges, struct gauging gauging);

struct class_listing {
    struct loaded loaded; /* its tables are NULL if they were never read */
    double since_s;       /* by CLOCK_MONOTONIC */
    uint64_t examined_id; /* as it was then */
};

const struct class_listing *gauges_loaded(const struct gauges *gauges);
