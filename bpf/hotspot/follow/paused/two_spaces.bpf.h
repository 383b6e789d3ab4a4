/* Young collections of Serial and Parallel, whose young generation is one range of addresses. */
#pragma once

#include "bpf/hotspot/follow/marks.bpf.h"

/* Laid out as a MemRegion. */
static struct {
    __u64 start, words;
} young_space;

static __always_inline bool in_young_space(__u64 address)
{
    return (address - young_space.start) / WORD < young_space.words;
}

/* Read for each collection, as Parallel may move the boundary between the generations. */
static __always_inline bool find_young_space(void)
{
    return jvm_read(THIS_JVM, layout.gc.young_space, &young_space, sizeof(young_space));
}

static __always_inline enum fate judge_scavenged(struct entry *entry)
{
    enum fate fate = in_young_space(entry->address) ? follow_copy(entry) : FATE_ALIVE;

    return fate == FATE_ALIVE && !in_young_space(entry->address) ? FATE_OLD : fate;
}

DEFINE_PASS(follow_scavenge, judge_scavenged)
