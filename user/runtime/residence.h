/* Divides the JVM's resident memory among its parts, by where each lies. They are the kernel's counts from
 * smaps, so they add up, and leave out what is swapped. Native Memory Tracking differs: it counts committed
 * pages that were never touched, and sees neither other libraries nor what malloc keeps free. */
#pragma once

#include "runtime/runtime.h"

struct residence {
    uint64_t bytes[MEMORY_PARTS]; /* direct buffers lie among the rest */
    uint64_t mappings, metaspace_mappings;
};

struct residence residence_read(const struct runtime *runtime, const struct loaded *loaded);

/* mappings_data_bytes(), but for the heap. */
uint64_t residence_data_bytes(const struct runtime *runtime);
