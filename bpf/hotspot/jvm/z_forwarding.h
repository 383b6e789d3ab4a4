/* ZGC's forwarding tables: one hash table for each page that it is emptying, kept until its next marking has
 * ended. Part of references.h. */
#pragma once

enum {
    Z_PROBE_LIMIT = 256, /* a table is at most half full, so a run of 40 is rare */
    /* An entry: a bit that says it is used, the new offset, and the object's index in its old page. */
    Z_NEW_OFFSET_BITS = 45,
    Z_INDEX_SHIFT = Z_NEW_OFFSET_BITS + 1,
};

struct z_forwarding {
    __u64 entries, length;
    __u64 start, shift;
};

static inline __attribute__((always_inline)) __u64 z_offset(heap_handle heap, __u64 address)
{
    return address & OBJECT_LAYOUT(heap).colours.offset_mask;
}

/* The ZForwarding that covers an address, or 0. */
static inline __attribute__((always_inline)) __u64 z_forwarding_of(heap_handle heap,
                                                                   enum generation generation, __u64 address)
{
    __u64 table = generation == GENERATION_OLD ? OBJECT_LAYOUT(heap).colours.forwardings[GENERATION_OLD]
                                               : OBJECT_LAYOUT(heap).colours.forwardings[GENERATION_YOUNG];

    return heap_uint(heap, table + (z_offset(heap, address) >> Z_GRANULE_SHIFT) * WORD, WORD);
}

static inline __attribute__((always_inline)) struct z_forwarding z_forwarding_read(heap_handle heap, __u64 at)
{
    return (struct z_forwarding){
        .entries = at + OBJECT_LAYOUT(heap).colours.forwarding_bytes,
        .length = heap_uint(heap, at + OBJECT_LAYOUT(heap).colours.forwarding_length, WORD),
        .start = heap_uint(heap, at + OBJECT_LAYOUT(heap).colours.forwarding_start, WORD),
        .shift = heap_uint(heap, at + OBJECT_LAYOUT(heap).colours.forwarding_shift, 1) % 64,
    };
}

/* Thomas Wang's 32-bit mix, which ZHash::uint32_to_uint32 is. */
static inline __u32 z_hash(__u32 key)
{
    key = (key << 15) - key - 1;
    key = (key ^ key >> 12) * 5;
    key = (key ^ key >> 4) * 2057;
    return key ^ key >> 16;
}

/* The object's new address, or 0 if it has not been moved. */
SLOW_PATH __u64 z_forwarding_find(heap_handle heap, const struct z_forwarding *forwarding, __u64 address)
{
    __u64 index = forwarding ? (z_offset(heap, address) - forwarding->start) >> forwarding->shift : 0;
    __u64 slot = z_hash(index);

    for (int probe = 0; forwarding && probe < Z_PROBE_LIMIT; probe++, slot++) {
        __u64 entry = heap_uint(heap, forwarding->entries + (slot & (forwarding->length - 1)) * WORD, WORD);

        if (!(entry & 1))
            break;
        if (entry >> Z_INDEX_SHIFT == index)
            return OBJECT_LAYOUT(heap).heap_low | (entry >> 1 & ((1ULL << Z_NEW_OFFSET_BITS) - 1));
    }
    return 0;
}

/* Where an object is now that this generation may have moved; GENERATIONS for none. */
static inline __attribute__((always_inline)) __u64 z_remapped(heap_handle heap, enum generation generation,
                                                              __u64 address)
{
    __u64 at = generation == GENERATIONS ? 0 : z_forwarding_of(heap, generation, address);
    struct z_forwarding forwarding;

    address = OBJECT_LAYOUT(heap).heap_low | z_offset(heap, address);
    if (!at)
        return address;
    forwarding = z_forwarding_read(heap, at);
    return z_forwarding_find(heap, &forwarding, address) ?: address;
}
