/* Parallel's full collection up to JDK 22 forwards nothing. It computes each new address from a table of
 * regions, a table of blocks and two bitmaps, and so do we (ParallelCompactData::calc_new_pointer). */
#pragma once

#include "bpf/hotspot/follow/marks.bpf.h"

enum {
    SUMMARY_REGION_WORDS = 65536,
    SUMMARY_BLOCK_WORDS = 128,
    SUMMARY_LIVE_WORDS_MASK = (1 << 27) - 1, /* the rest counts destinations */
};

struct summary_region {
    __u64 destination;
    __u64 source_region, partial_object;
    __u32 partial_words, live_words;
    bool blocks_filled;
};

/* The one that the pass last looked at. */
static struct {
    __u64 index;
    __u32 read_in; /* the value of state.passes then */
    struct summary_region region;
} summary;

static __always_inline bool turn_to_summary(__u64 index)
{
    if (summary.index == index && summary.read_in == state.passes)
        return true;
    summary.index = index;
    summary.read_in = jvm_read(THIS_JVM, layout.gc.summary.regions + index * sizeof(summary.region),
                               &summary.region, sizeof(summary.region))
                          ? state.passes
                          : 0;
    return summary.read_in;
}

struct block_bits {
    __u64 low, high;
};

/* The bits of a block, from its first up to but not including `bit`. */
static __always_inline bool read_bits_before(__u64 bitmap, __u64 first, __u64 bit, struct block_bits *bits)
{
    __u64 count = bit - first;
    __u64 at = bitmap + first / WORD_BITS * WORD;

    *bits = (struct block_bits){0};
    if (!read_cached(CACHE_OF_PASSES, at, &bits->low) ||
        (count > WORD_BITS && !read_cached(CACHE_OF_PASSES, at + WORD, &bits->high)))
        return false;
    /* With a wider object alignment a block is less than a word of bits. */
    bits->low >>= first % WORD_BITS;
    if (count < WORD_BITS)
        bits->low &= (1ULL << count) - 1;
    else
        bits->high &= (1ULL << (count - WORD_BITS)) - 1;
    return true;
}

/* The bits from each begin bit to its end bit. An end with no begin belongs to an object of an earlier block.
 */
static __always_inline __u64 count_covered_bits(struct block_bits begins, struct block_bits ends)
{
    __u64 low, high;

    ends.low &= -(begins.low & -begins.low);
    if (!begins.low)
        ends.high &= -(begins.high & -begins.high);
    /* (ends << 1) - begins, in 128 bits */
    low = (ends.low << 1) - begins.low;
    high = (ends.high << 1 | ends.low >> (WORD_BITS - 1)) - begins.high - ((ends.low << 1) < begins.low);
    return __builtin_popcountll(low) + __builtin_popcountll(high);
}

static __always_inline enum fate follow_summary(struct entry *entry)
{
    __u64 word = (entry->address - layout.gc.heap_low) / WORD, block = word / SUMMARY_BLOCK_WORDS;
    __u64 first = bitmap_index(layout.gc.heap_low + block * SUMMARY_BLOCK_WORDS * WORD);
    __u64 bit = bitmap_index(entry->address);
    const struct summary_region *region = &summary.region;
    struct block_bits begins, ends;
    __u64 block_at = layout.gc.summary.blocks + block * sizeof(__u16), blocks;

    if (!turn_to_summary(word / SUMMARY_REGION_WORDS))
        return FATE_UNKNOWN;
    if (region->partial_words + (region->live_words & SUMMARY_LIVE_WORDS_MASK) == SUMMARY_REGION_WORDS)
        return move_entry(entry, region->destination + word % SUMMARY_REGION_WORDS * WORD);
    if (!region->blocks_filled || !read_cached(CACHE_OF_PASSES, block_at - block_at % WORD, &blocks) ||
        !read_bits_before(mark_bitmap, first, bit, &begins) ||
        !read_bits_before(layout.gc.summary.end_bits, first, bit, &ends))
        return FATE_UNKNOWN;
    /* A block's record is the number of live words before it. */
    return move_entry(entry, region->destination + (__u64)(__u16)(blocks >> block_at % WORD * 8) * WORD +
                                 (count_covered_bits(begins, ends) << layout.objects.alignment_shift));
}
