/* The probes of the stop-the-world collectors. All three tell a GCTracer of their progress, whatever the
 * flags, and its vtable says which kind of collection this is. The end of a pause is too late to look: by
 * then forwarding pointers may be gone. */
#pragma once

#include "bpf/hotspot/follow/paused/full.bpf.h"
#include "bpf/hotspot/follow/paused/g1_marking.bpf.h"
#include "bpf/table/thinning.bpf.h"

#define LOWER_CASE_BITS 0x2020202020202020ULL

enum collection_kind {
    COLLECTION_YOUNG,
    COLLECTION_FULL,
    COLLECTION_CONCURRENT,
};

static __always_inline bool is_g1(void)
{
    return layout.gc.collector == COLLECTOR_G1;
}

static __always_inline enum collection_kind collection_kind(const registers *regs)
{
    __u64 vtable = read_word(argument(regs, 0));

    if (vtable == layout.gc.young_tracer)
        return COLLECTION_YOUNG;
    return is_g1() && vtable == layout.gc.g1.concurrent_tracer ? COLLECTION_CONCURRENT : COLLECTION_FULL;
}

/* GCTracer::report_gc_start */
PROBE(on_collection_start)
{
    enum collection_kind kind = collection_kind(regs);

    if (kind != COLLECTION_CONCURRENT)
        state.cycle.stage = kind == COLLECTION_FULL ? STAGE_FULL_MARKING : STAGE_NONE;
    if (kind == COLLECTION_FULL)
        state.cycle.g1_stage = G1_IDLE;
}

/* GCTracer::report_gc_reference_stats: who survives is settled, and nothing is freed yet. */
PROBE(on_references_processed)
{
    enum collection_kind kind = collection_kind(regs);

    if (is_g1() && kind == COLLECTION_CONCURRENT)
        g1_note_marked();
    if (kind != COLLECTION_YOUNG)
        return;
    count_collection();
    if (is_g1())
        g1_follow_pause();
    else if (find_young_space())
        follow_scavenge(YOUNG_TABLE);
    else
        return;
    state.cycle.stage = STAGE_YOUNG_FOLLOWED;
}

/* GCTracer::report_object_count_after_gc: a full collection has finished marking. */
PROBE(on_marking_done)
{
    if (collection_kind(regs) != COLLECTION_FULL)
        return;
    state.cycle.stage = STAGE_FULL_MARKED;
    state.cycle.finished = new_examination();
    count_collection();
    if (layout.gc.full_marks_in_bitmap)
        find_mark_bitmap();
    full_drop_unmarked(BOTH_TABLES);
}

/* GCTimer::register_gc_phase_start(name) */
PROBE(on_phase_start)
{
    if (state.cycle.stage != STAGE_FULL_MARKED ||
        ((read_word(argument(regs, 1)) | LOWER_CASE_BITS) & layout.gc.moving_phase_mask) !=
            layout.gc.moving_phase ||
        !(is_g1() || find_young_space()))
        return;
    full_follow_compaction(BOTH_TABLES);
    state.cycle.stage = STAGE_FULL_FOLLOWED;
}

/* GCTracer::report_gc_end */
PROBE(on_collection_end)
{
    enum collection_kind kind = collection_kind(regs);
    bool followed = state.cycle.stage == STAGE_YOUNG_FOLLOWED;

    if (kind == COLLECTION_CONCURRENT)
        return;
    if (kind == COLLECTION_FULL)
        followed = state.cycle.stage == STAGE_FULL_FOLLOWED ||
                   (state.cycle.stage == STAGE_FULL_MARKED && layout.gc.may_skip_moving_phase);
    if (!followed)
        give_up_entries(BOTH_TABLES);
    else if (kind == COLLECTION_YOUNG && is_g1())
        g1_end_pause();
    if (kind == COLLECTION_FULL)
        state.cycle.is_moving[GENERATION_OLD] = false;
    state.cycle.stage = STAGE_NONE;
    balance_tables(!is_g1() || g1_may_tidy() ? BOTH_TABLES : YOUNG_TABLE);
    pause_cost.collected_ns = bpf_ktime_get_ns();
    if (kind == COLLECTION_FULL && followed)
        end_examination(&state.cycle.finished, 0);
    else
        note_occupancy(0);
}
