/* Notes on each region of the heap, so that a pass reads a region's state once. */
#pragma once

#include "bpf/globals.bpf.h"

enum {
    WORD_BITS = 64
};

struct region_note {
    __u64 top;
    __u32 read_in;  /* the value of state.passes then */
    __u32 freed_in; /* the era that began when G1 last freed it without evacuating it */
    __s16 type;
    __u16 affiliation;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1); /* user space makes it one per region */
    __type(key, __u32);
    __type(value, struct region_note);
} region_notes SEC(".maps");

static __always_inline __u32 region_index(__u64 address)
{
    return (address - settings.following.heap_low) >> settings.following.region_shift;
}

static __always_inline struct region_note *region_note(__u32 index)
{
    return bpf_map_lookup_elem(&region_notes, &index);
}

static __always_inline void add_region(struct region_mask *mask, __u32 index)
{
    mask->words[index / WORD_BITS % REGION_MASK_WORDS] |= 1ULL << index % WORD_BITS;
}

static __always_inline bool lies_in_freed_region(const struct entry *entry)
{
    const struct region_note *note =
        settings.following.chooses_regions ? region_note(region_index(entry->address)) : NULL;

    if (note)
        order_memory();
    return note && entry->placed_in < note->freed_in;
}
