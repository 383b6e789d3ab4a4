/* Full collections of Serial, Parallel and G1. They take two passes, because by the time that new addresses
 * are known, a live object that stays in place looks like a dead one. */
#pragma once

#include "bpf/hotspot/follow/paused/g1.bpf.h"
#include "bpf/hotspot/follow/paused/parallel_summary.bpf.h"
#include "bpf/hotspot/follow/paused/two_spaces.bpf.h"

static __always_inline enum fate judge_marked(struct entry *entry)
{
    __u64 mark;

    if (layout.gc.full_marks_in_bitmap)
        return judge_by_bitmap(CACHE_OF_PASSES, entry->address);
    if (!read_cached(CACHE_OF_PASSES, entry->address, &mark))
        return FATE_UNKNOWN;
    return is_forwarded(mark) ? FATE_ALIVE : FATE_DEAD;
}

DEFINE_PASS(full_drop_unmarked, judge_marked)

static __always_inline enum fate judge_compacted(struct entry *entry)
{
    enum fate fate =
        layout.gc.forwarding == FORWARDING_SUMMARY ? follow_summary(entry) : follow_forwarding(entry);

    if (fate != FATE_ALIVE)
        return fate;
    if (layout.gc.collector == COLLECTOR_G1)
        return g1_outside_young(entry);
    return in_young_space(entry->address) ? FATE_ALIVE : FATE_OLD;
}

DEFINE_PASS(full_follow_compaction, judge_compacted)
