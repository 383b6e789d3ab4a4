/* What becomes of objects in a global collection. Compaction overwrites the marks with its table, so the dead
 * are dropped in a pass before. */
#pragma once

#include "bpf/openj9/follow/scavenge.bpf.h"

/* For each page, the table has where its first moved object went, and a bit for each cell at which one began.
 */
enum {
    COMPACTED_PAGE_BYTES = 1024,
    COMPACTED_CELL_BYTES = 16,
    PAGE_HAS_MOVED = 3,
};

static __always_inline enum fate judge_marked(struct entry *entry)
{
    __u64 bit = (entry->address - layout.gc.marks_start) / WORD, marks;

    if (!read_cached(CACHE_OF_PASSES, layout.gc.marks + bit / WORD_BITS * WORD, &marks))
        return FATE_UNKNOWN;
    return marks >> bit % WORD_BITS & 1 ? by_generation(entry) : FATE_DEAD;
}

DEFINE_PASS(drop_unmarked, judge_marked)

/* Not static: clang would split it into its fields, and give them BTF that Linux 6.1 refuses. */
struct {
    __u64 table, heap_start;
    __u64 first, passed, address; /* neighbours in a table mostly go on from where the last one was found */
} compaction;

/* Not by class_facts(): from here, its calls would nest deeper than Linux 6.1 allows. */
static __always_inline __s32 known_shape(__u64 klass)
{
    return (__s32)CACHED(
        klass + 1, (__u32)class_shape(THIS_JVM, klass, read_word(klass + layout.at.class_depth_and_flags)));
}

static long pass_object(__u32 round, void *unused)
{
    __u64 header, second = 0;
    __s32 shape;

    if (!read_cached(CACHE_OF_PASSES, compaction.address, &header) || header & HEADER_IS_HOLE)
        return 1;
    shape = known_shape(header_class(THIS_JVM, header));
    if (!shape || (shape < 0 && !is_compressed(THIS_JVM) &&
                   !read_cached(CACHE_OF_PASSES, compaction.address + WORD, &second)))
        return 1;
    compaction.address +=
        object_bytes(THIS_JVM, shape, header, is_compressed(THIS_JVM) ? header >> 32 : second);
    compaction.passed++;
    return 0;
}

/* A page's objects lie one behind the other in their new place, where a hashed one may have grown. Returns 0
 * if it is unknown. */
__noinline __u64 compacted_address(__u64 address)
{
    __u64 offset = address - compaction.heap_start,
          row = compaction.table + offset / COMPACTED_PAGE_BYTES * 2 * WORD;
    __u64 cell = offset % COMPACTED_PAGE_BYTES / COMPACTED_CELL_BYTES, first, cells, earlier;

    if (!read_cached(CACHE_OF_PASSES, row, &first) || !read_cached(CACHE_OF_PASSES, row + WORD, &cells))
        return 0;
    earlier = __builtin_popcountll(cells & ((1ULL << cell) - 1));
    if ((first & PAGE_HAS_MOVED) != PAGE_HAS_MOVED || (!earlier && !(cells >> cell & 1)))
        return address;
    if (compaction.first != first || compaction.passed > earlier) {
        compaction.first = first;
        compaction.passed = 0;
        compaction.address = first & ~(__u64)PAGE_HAS_MOVED;
    }
    bpf_loop(earlier - compaction.passed, pass_object, NULL, 0);
    return compaction.passed == earlier ? compaction.address : 0;
}

static __always_inline enum fate judge_compacted(struct entry *entry)
{
    __u64 address = is_moving(entry) ? compacted_address(entry->address) : entry->address;

    if (!address)
        return FATE_UNKNOWN;
    entry->address = address;
    return by_generation(entry);
}

DEFINE_PASS(follow_compaction, judge_compacted)
