#include "target/malloc_blocks.h"

#include <unistd.h>

#include "base/hash.h"

enum {
    PREVIOUS_IN_USE = 1,
    IS_MAPPED = 2,
    SIZE_FLAGS = 7,
    MOST_SLACK = 64,
    TRACKING_HEADER = 16, /* the JVM's own, under Native Memory Tracking */
};

/* From the word before the block. A small block that is freed still counts as in use, but gets two links. */
struct chunk {
    uint64_t size, links[2];
};

static guint mark_of(const struct process *process, uint64_t address, uint64_t bytes)
{
    uint64_t at = address - sizeof(uint64_t), size;
    struct chunk chunk;

    if (!process_read(process, at, &chunk, sizeof(chunk)))
        return 0;
    size = chunk.size & ~(uint64_t)SIZE_FLAGS;
    if (size - bytes > MOST_SLACK + (chunk.size & IS_MAPPED ? (uint64_t)getpagesize() : 0))
        return 0;
    if (chunk.size & IS_MAPPED)
        return 1;
    chunk.size = size;
    return process_read_uint(process, at + size, sizeof(uint64_t)) & PREVIOUS_IN_USE
               ? hash_bytes(&chunk, sizeof(chunk)) | 1
               : 0;
}

guint malloc_block_mark(const struct process *process, uint64_t address, uint64_t bytes)
{
    return mark_of(process, address, bytes)
               ?: mark_of(process, address - TRACKING_HEADER, bytes + TRACKING_HEADER);
}
