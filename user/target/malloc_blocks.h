/* What glibc's malloc says of a block, read from outside. */
#pragma once

#include "target/process.h"

/* For a block that was allocated with this size. 0 if it is free, or another allocator's. Otherwise a number
 * that changes when it is freed, and may change when it is written. It tells nothing of the contents. */
guint malloc_block_mark(const struct process *process, uint64_t address, uint64_t bytes);
