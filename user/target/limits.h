/* What the kernel allows a process. */
#pragma once

#include "target/process.h"

/* Each is 0 if it is unknown. */
struct limits {
    uint64_t memory_bytes; /* the least of its cgroups', or else the machine's */
    uint64_t descriptors, threads, mappings;
};

struct limits limits_of(const struct process *process);
