/* Small reads of a process, served from copies of whole blocks. Each real read takes the process's lock on
 * its mappings, and so delays a thread that is starting or ending. */
#pragma once

#include "target/process.h"

struct copies;

/* The size is a power of two. One of more than a page may touch pages that the process has not. */
struct copies *copies_new(const struct process *process, size_t block_bytes);
void copies_free(struct copies *copies);

/* Later reads give nothing older than this call. */
void copies_forget(struct copies *copies);

/* As process_read() and its kin. */
bool copies_read(struct copies *copies, uint64_t address, void *into, size_t size);
uint64_t copies_uint(struct copies *copies, uint64_t address, size_t size);
