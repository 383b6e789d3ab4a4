#include "target/copies.h"

enum {
    BLOCKS = 256,
    ARENA_SHIFT = 26, /* glibc's arenas are all aligned so, and fill alike */
    ARENA_STAGGER = 37,
};

struct tag {
    uint64_t address, round;
};

struct copies {
    const struct process *process;
    size_t block_bytes;
    uint64_t round;
    uint8_t *bytes;
    struct tag tags[BLOCKS];
};

struct copies *copies_new(const struct process *process, size_t block_bytes)
{
    struct copies *copies = g_new(struct copies, 1);

    *copies = (struct copies){process, block_bytes, 1, .bytes = g_malloc(BLOCKS * block_bytes)};
    return copies;
}

void copies_free(struct copies *copies)
{
    if (copies)
        g_free(copies->bytes);
    g_free(copies);
}

void copies_forget(struct copies *copies)
{
    copies->round++;
}

bool copies_read(struct copies *copies, uint64_t address, void *into, size_t size)
{
    uint64_t offset = address & (copies->block_bytes - 1), start = address - offset;
    size_t index =
        ((start >> __builtin_ctzl(copies->block_bytes)) + (start >> ARENA_SHIFT) * ARENA_STAGGER) % BLOCKS;
    struct tag *tag = &copies->tags[index];
    uint8_t *block = copies->bytes + index * copies->block_bytes;

    if (!size || size > copies->block_bytes - offset)
        return process_read(copies->process, address, into, size);
    if (tag->round != copies->round || tag->address != start)
        *tag = (struct tag){
            start, process_read(copies->process, start, block, copies->block_bytes) ? copies->round : 0};
    if (!tag->round)
        return process_read(copies->process, address, into, size);
    memcpy(into, block + offset, size);
    return true;
}

uint64_t copies_uint(struct copies *copies, uint64_t address, size_t size)
{
    uint64_t little_endian = 0;

    return size <= sizeof(little_endian) && copies_read(copies, address, &little_endian, size) ? little_endian
                                                                                               : 0;
}
