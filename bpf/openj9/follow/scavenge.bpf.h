/* What becomes of objects in the nursery. The collector's own probes are in collections.bpf.h. */
#pragma once

#include "bpf/openj9/globals.bpf.h"
#include "bpf/table/pass.bpf.h"

enum {
    FORWARDING_TAGS = 7
};

/* Not static: clang would split it into its fields, and give them BTF that Linux 6.1 refuses. */
struct {
    __u64 tenure_start, tenure_bytes;
    __u64 from_start, from_bytes; /* of the objects that are moving */
    __u64 distance;               /* by which they slide */
} spaces;

/* The old generation grows and shrinks between collections. */
static __always_inline void find_spaces(__u64 from_start, __u64 from_end)
{
    spaces.tenure_start = read_word(layout.gc.extensions + layout.at.gc_tenure_start);
    spaces.tenure_bytes = read_word(layout.gc.extensions + layout.at.gc_tenure_bytes);
    spaces.from_start = from_start;
    spaces.from_bytes = from_end - from_start;
}

static __always_inline enum fate by_generation(const struct entry *entry)
{
    return settings.following.is_generational && entry->address - spaces.tenure_start < spaces.tenure_bytes
               ? FATE_OLD
               : FATE_ALIVE;
}

static __always_inline bool is_moving(const struct entry *entry)
{
    return entry->address - spaces.from_start < spaces.from_bytes;
}

/* A copied object's first word is its new address. */
static __always_inline enum fate judge_scavenged(struct entry *entry)
{
    __u64 header;

    if (!is_moving(entry))
        return by_generation(entry);
    if (!read_cached(CACHE_OF_PASSES, entry->address, &header))
        return FATE_UNKNOWN;
    if (!(header & HEADER_IS_FORWARDED))
        return FATE_DEAD;
    entry->address = header & ~(__u64)FORWARDING_TAGS;
    return by_generation(entry);
}

DEFINE_PASS(follow_scavenge, judge_scavenged)

static __always_inline enum fate judge_slid(struct entry *entry)
{
    if (is_moving(entry))
        entry->address += spaces.distance;
    return FATE_ALIVE;
}

DEFINE_PASS(follow_slide, judge_slid)
