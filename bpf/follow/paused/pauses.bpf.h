/* The probes of the stop-the-world collectors. All three tell a GCTracer of their progress, whatever the
 * flags, and its vtable says which kind of collection this is. The end of a pause is too late to look: by
 * then forwarding pointers may be gone. */
#pragma once

#include "bpf/follow/paused/full.bpf.h"
#include "bpf/table/thinning.bpf.h"

#define LOWER_CASE_BITS 0x2020202020202020ULL

enum collection_kind {
    COLLECTION_YOUNG,
    COLLECTION_FULL,
    COLLECTION_CONCURRENT,
};

static struct examination full_examination;

static __always_inline bool is_g1(void)
{
    return settings.gc.collector == COLLECTOR_G1;
}

static __always_inline enum collection_kind collection_kind(const struct pt_regs *regs)
{
    __u64 vtable = read_word(regs->di);

    if (vtable == settings.gc.young_tracer)
        return COLLECTION_YOUNG;
    return is_g1() && vtable == settings.gc.g1.concurrent_tracer ? COLLECTION_CONCURRENT : COLLECTION_FULL;
}

/* GCTracer::report_gc_start */
SEC("uprobe.s")
int on_collection_start(struct pt_regs *regs)
{
    enum collection_kind kind = collection_kind(regs);

    if (kind != COLLECTION_CONCURRENT)
        state.stage = kind == COLLECTION_FULL ? STAGE_FULL_MARKING : STAGE_NONE;
    if (kind == COLLECTION_FULL)
        cycle_is_running = false;
    return 0;
}

/* GCTracer::report_gc_reference_stats: who survives is settled, and nothing is freed yet. */
SEC("uprobe.s")
int on_references_processed(struct pt_regs *regs)
{
    enum collection_kind kind = collection_kind(regs);

    if (is_g1() && kind == COLLECTION_CONCURRENT && !settings.gc.g1.judges_at_cleanup)
        g1_finish_marking();
    if (kind != COLLECTION_YOUNG)
        return 0;
    count_collection();
    if (is_g1())
        g1_follow_pause();
    else if (find_young_space())
        follow_scavenge(YOUNG_TABLE);
    else
        return 0;
    state.stage = STAGE_YOUNG_FOLLOWED;
    return 0;
}

/* GCTracer::report_object_count_after_gc: a full collection has finished marking. */
SEC("uprobe.s")
int on_marking_done(struct pt_regs *regs)
{
    if (collection_kind(regs) != COLLECTION_FULL)
        return 0;
    state.stage = STAGE_FULL_MARKED;
    full_examination = new_examination();
    count_collection();
    if (settings.gc.full_marks_in_bitmap)
        find_mark_bitmap();
    full_drop_unmarked(BOTH_TABLES);
    return 0;
}

/* GCTimer::register_gc_phase_start(name) */
SEC("uprobe.s")
int on_phase_start(struct pt_regs *regs)
{
    if (state.stage != STAGE_FULL_MARKED ||
        ((read_word(regs->si) | LOWER_CASE_BITS) & settings.gc.moving_phase_mask) !=
            settings.gc.moving_phase ||
        !(is_g1() || find_young_space()))
        return 0;
    full_follow_compaction(BOTH_TABLES);
    state.stage = STAGE_FULL_FOLLOWED;
    return 0;
}

/* GCTracer::report_gc_end */
SEC("uprobe.s")
int on_collection_end(struct pt_regs *regs)
{
    enum collection_kind kind = collection_kind(regs);
    bool followed = state.stage == STAGE_YOUNG_FOLLOWED;

    if (kind == COLLECTION_CONCURRENT)
        return 0;
    if (kind == COLLECTION_FULL)
        followed = state.stage == STAGE_FULL_FOLLOWED ||
                   (state.stage == STAGE_FULL_MARKED && settings.gc.may_skip_moving_phase);
    if (!followed)
        give_up_entries(BOTH_TABLES);
    else if (kind == COLLECTION_YOUNG && is_g1())
        g1_sweep(YOUNG_TABLE);
    state.stage = STAGE_NONE;
    balance_tables(BOTH_TABLES);
    if (kind == COLLECTION_FULL && followed)
        end_examination(&full_examination, 0);
    else
        note_occupancy(0);
    return 0;
}
