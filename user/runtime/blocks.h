/* The few megabytes of a running heap that we hold at a time. All are from between the same two collections.
 *
 * Where the program still allocates, a copy may be older than an object. So there it serves only if it is no
 * older than the reference that led to it. */
#pragma once

#include "runtime/terrain.h"

enum {
    BLOCK_SHIFT = 10,
    BLOCK_BYTES = 1 << BLOCK_SHIFT,
    BLOCKS = 4096,
    LONGEST_VIEW = BLOCKS * BLOCK_BYTES / 4,
};

struct block_tag {
    uint64_t number;
    uint32_t read_in; /* UINT32_MAX where nothing is allocated any more */
    uint32_t used_in; /* the latest blocks_prepare() that counted on it */
};

struct blocks {
    struct terrain *terrain;
    struct block_tag tags[BLOCKS];
    uint8_t *bytes; /* a ring, followed by room for a view that wraps */
    uint32_t reads, fresh_from, preparations;
    uint64_t last_first, last_end, ahead; /* of reads on demand, in blocks */
    uint64_t next_check_ns;
    bool is_disturbed;
};

void blocks_init(struct blocks *blocks, struct terrain *terrain);
void blocks_clear(struct blocks *blocks);

/* After the terrain has settled. */
void blocks_forget(struct blocks *blocks);

/* From now on, references may be newer than any copy. */
static inline void blocks_renew(struct blocks *blocks)
{
    blocks->fresh_from = blocks->reads + 1;
}

const uint8_t *blocks_view_slowly(struct blocks *blocks, uint64_t address, size_t size, bool may_fetch);

/* Valid until the next call. NULL if it is unreadable, not at hand, or the blocks are disturbed. */
static inline const uint8_t *blocks_view(struct blocks *blocks, uint64_t address, size_t size, bool may_fetch)
{
    uint64_t number = address >> BLOCK_SHIFT;
    const struct block_tag *tag = &blocks->tags[number % BLOCKS];

    if (tag->number == number && tag->read_in >= (may_fetch ? blocks->fresh_from : blocks->reads) &&
        address % BLOCK_BYTES + size <= BLOCK_BYTES)
        return blocks->bytes + address % ((uint64_t)BLOCKS * BLOCK_BYTES);
    return blocks_view_slowly(blocks, address, size, may_fetch);
}

/* 0 if there is no view. */
uint64_t blocks_uint(struct blocks *blocks, uint64_t address, size_t size);

/* Makes the next view of this address read it anew. */
void blocks_drop(struct blocks *blocks, uint64_t address, size_t size);

/* As the feeder's `prepare`. */
guint blocks_prepare(struct blocks *blocks, const struct entry_to_read *entries, guint count);

/* Looks now, rather than after the next read. */
bool blocks_are_undisturbed(struct blocks *blocks);

/* Whether to believe a read of the heap that has just ended, be it through the blocks or not. */
bool blocks_vouch(struct blocks *blocks, bool has_succeeded);
