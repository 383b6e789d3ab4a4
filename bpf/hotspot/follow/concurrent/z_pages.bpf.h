/* ZGC's pages and their live maps. */
#pragma once

#include "bpf/hotspot/globals.bpf.h"

enum {
    /* A page starts with its type and its generation, a byte each; the second half of that word is its cycle.
     */
    Z_PAGE_GENERATION = 1,
    Z_PAGE_TYPES = 3,
};

struct z_page {
    __u64 at, granule;
    __u64 start;
    __u32 cycle; /* of its generation, when it was allocated */
    __u8 type, generation;
};

/* Laid out as a ZLiveMap, from its sequence number on. Each object has two bits, and the first says that it
 * is live. The bitmap is cleared lazily, in 64 segments. */
struct z_live_map {
    __u32 cycle, live_objects;
    __u64 live_bytes;
    __u64 live_segments, claimed_segments;
    __u64 bitmap, bits;
};

static __always_inline __u32 z_cycle(enum generation generation)
{
    __u64 at = generation == GENERATION_OLD ? layout.gc.z.cycle_at[GENERATION_OLD]
                                            : layout.gc.z.cycle_at[GENERATION_YOUNG];

    return jvm_uint(THIS_JVM, at, 4) + layout.gc.z.cycle_bias;
}

static __always_inline __u64 z_granule(__u64 address)
{
    return address >> Z_GRANULE_SHIFT;
}

static __always_inline bool z_read_page(__u64 address, struct z_page *page)
{
    __u64 head;

    page->granule = z_granule(address);
    page->at = read_word(layout.gc.z.pages + z_granule(z_offset(THIS_JVM, address)) * WORD);
    if (!page->at || !jvm_read(THIS_JVM, page->at, &head, sizeof(head))) {
        page->granule = 0;
        return false;
    }
    page->type = head;
    page->generation = layout.gc.is_generational && (__u8)(head >> 8 * Z_PAGE_GENERATION) ? GENERATION_OLD
                                                                                          : GENERATION_YOUNG;
    page->cycle = head >> 32;
    return true;
}

/* Prepares a new entry, and returns its table. A constructor may run long after the allocation, when the pass
 * that would have flagged its object is over. */
static __always_inline enum table_index z_admit(struct entry *entry)
{
    struct z_page page;

    entry->address = layout.objects.heap_low | z_offset(THIS_JVM, entry->address);
    if (!z_read_page(entry->address, &page))
        return TABLE_YOUNG;
    if (page.cycle != z_cycle(page.generation))
        entry->flags |= ENTRY_MAY_MOVE << page.generation;
    return page.generation == GENERATION_OLD ? TABLE_OLD : TABLE_YOUNG;
}
