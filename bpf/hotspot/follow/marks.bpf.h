/* What collectors leave in mark words and mark bitmaps. */
#pragma once

#include "bpf/table/pass.bpf.h"

static __u64 mark_bitmap;

static __always_inline void place_entry(struct entry *entry, __u64 address)
{
    entry->placed_in = state.era;
    order_memory();
    entry->address = address;
    entry->flags &= ~ENTRY_LEFT_IN_PLACE;
}

static __always_inline bool in_heap(__u64 address)
{
    return address >= layout.gc.heap_low && address < layout.gc.heap_high;
}

static __always_inline enum fate move_entry(struct entry *entry, __u64 address)
{
    place_entry(entry, address);
    return in_heap(address) ? FATE_ALIVE : FATE_UNKNOWN;
}

/* For an object in the space that a copying collection has just emptied. */
static __always_inline enum fate follow_copy(struct entry *entry)
{
    __u64 mark, copy;

    if (!read_cached(CACHE_OF_PASSES, entry->address, &mark))
        return FATE_UNKNOWN;
    if (mark & layout.gc.self_forwarded_bit)
        copy = entry->address;
    else if (is_forwarded(mark))
        copy = mark & ~(__u64)MARK_TAG_MASK;
    else
        return FATE_DEAD;
    if (copy != entry->address)
        return move_entry(entry, copy);
    entry->placed_in = state.era;
    entry->flags |= ENTRY_LEFT_IN_PLACE;
    return FATE_ALIVE;
}

/* For a live object, once a full collection has chosen its place. */
static __always_inline enum fate follow_forwarding(struct entry *entry)
{
    const int tag_bits = 2;
    __u64 mark;

    if (!read_cached(CACHE_OF_PASSES, entry->address, &mark))
        return FATE_UNKNOWN;
    if (!is_forwarded(mark))
        return move_entry(entry, entry->address);
    if (layout.gc.forwarding == FORWARDING_POINTER)
        return move_entry(entry, mark & ~(__u64)MARK_TAG_MASK);
    return move_entry(entry,
                      layout.gc.forwarding_base + ((mark & layout.gc.forwarding_mask) >> tag_bits) * WORD);
}

/* Before each pass that reads it: G1 may have two bitmaps, which swap roles. */
static __always_inline void find_mark_bitmap(void)
{
    __u64 holder = layout.gc.bitmap_holder ? read_word(layout.gc.bitmap_holder) : 0;

    mark_bitmap = read_word(holder + layout.gc.bitmap_words);
}

static __always_inline __u64 bitmap_index(__u64 address)
{
    return (address - layout.gc.heap_low) >> layout.objects.alignment_shift;
}

static __always_inline enum fate judge_by_bitmap(enum cache_user cache, __u64 address)
{
    __u64 bit = bitmap_index(address), word;

    if (!mark_bitmap || !read_cached(cache, mark_bitmap + bit / WORD_BITS * WORD, &word))
        return FATE_UNKNOWN;
    return word >> bit % WORD_BITS & 1 ? FATE_ALIVE : FATE_DEAD;
}
