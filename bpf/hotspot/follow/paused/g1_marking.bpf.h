/* G1's marking cycle. All of our work on it runs on the marking thread, outside its pauses.
 *
 * A pause may come while that thread sweeps the old table, and cannot wait for it. So the sweep moves no
 * entry and takes none out: it only sets ID_DEAD, which is as true wherever the entry has gone meanwhile. The
 * regions that the cycle frees are reused at once, so they are noted first, and every pass knows their
 * entries for dead. */
#pragma once

#include "bpf/hotspot/follow/paused/g1.bpf.h"

enum {
    /* So many take too little time to be worth leaving the tables behind. */
    SWEPT_AT_ONCE = 1 << 14,
};

static __u32 swept_dead;

/* Marking says nothing of objects that were born or moved since the cycle began. Nor does it of those in
 * regions that were kept after a failed evacuation, which JDK 8 does not do. */
static __always_inline enum fate judge_by_marking(enum cache_user cache, const volatile struct entry *entry)
{
    bool is_kept = entry->flags & ENTRY_LEFT_IN_PLACE && !layout.gc.g1.judges_at_cleanup;
    __u64 address = entry->address;

    order_memory();
    return is_kept || entry->placed_in > state.cycle.g1_began_in ? FATE_ALIVE
                                                                 : judge_by_bitmap(cache, address);
}

#define judge_young_by_marking(entry) judge_by_marking(CACHE_OF_PASSES, entry)
DEFINE_PASS(g1_drop_unmarked, judge_young_by_marking)

/* A full collection ends the cycle before it touches the bitmap or an entry. */
static __always_inline bool cycle_has_marked(void)
{
    return *(volatile __u32 *)&state.cycle.g1_stage >= G1_MARKED;
}

static long sweep_entry(__u32 index, struct visit *visit)
{
    struct entry *entry = visit->chunk ? &visit->chunk->entries[index % CHUNK_ENTRIES] : NULL;
    __u64 id = entry ? *(volatile __u64 *)&entry->id : ID_DEAD;

    if (id & ID_DEAD || !entry || !entry->address || id <= state.abandoned_id ||
        (!lies_in_freed_region(entry) && judge_by_marking(CACHE_OF_SWEEP, entry) != FATE_DEAD))
        return 0;
    order_memory();
    if (!cycle_has_marked())
        return 1;
    swept_dead += __sync_val_compare_and_swap(&entry->id, id, id | ID_DEAD) == id;
    return 0;
}

static long sweep_chunk(__u32 index, void *unused)
{
    __u32 first = index << CHUNK_SHIFT, length = table_length(TABLE_OLD);
    struct visit visit = {table_chunk(TABLE_OLD, first), TABLE_OLD};

    if (first >= length || !cycle_has_marked())
        return 1;
    bpf_loop(min_u64(length - first, CHUNK_ENTRIES), sweep_entry, &visit, 0);
    return 0;
}

/* No slice of tidying moves entries under it: see g1_may_tidy. */
__noinline int g1_sweep_old_table(void)
{
    struct stopwatch began = read_stopwatch();
    __u32 length = table_length(TABLE_OLD);

    begin_pass();
    empty_cache(CACHE_OF_SWEEP);
    swept_dead = 0;
    bpf_loop(length / CHUNK_ENTRIES + 1, sweep_chunk, NULL, 0);
    if (cycle_has_marked())
        __sync_fetch_and_add(&table_state(TABLE_OLD)->gaps, swept_dead);
    state.cycle.g1_is_swept = true;
    end_pass();
    return charge_pass(began.wall_ns, began.cpu_ns, length, false, false);
}

static __always_inline bool g1_may_tidy(void)
{
    return !cycle_has_marked() || state.cycle.g1_is_swept;
}

static __always_inline void g1_finish_cycle(void)
{
    if (!state.cycle.g1_is_swept)
        g1_sweep_old_table();
    if (__sync_val_compare_and_swap(&state.cycle.g1_stage, G1_RECLAIMED, G1_IDLE) != G1_RECLAIMED)
        return;
    state.cycle.is_moving[GENERATION_OLD] = false;
    end_examination(&state.cycle.begun, 0);
}

/* In the pause that ends marking. */
static __always_inline void g1_note_marked(void)
{
    if (state.cycle.g1_stage != G1_MARKING)
        return;
    find_mark_bitmap();
    state.cycle.g1_stage = G1_MARKED;
}

/* In the young pause that starts a marking cycle, before it evacuates. */
PROBE(on_g1_cycle_start)
{
    state.cycle.g1_stage = G1_MARKING;
    state.cycle.g1_began_in = state.era;
    state.cycle.g1_is_swept = false;
    state.cycle.begun = new_examination();
    state.cycle.begun.holds_garbage = true;
}

/* JDK 8 only: ConcurrentMark::markFromRoots, which runs again if the remark pause ran out of memory. */
PROBE(on_g1_marking)
{
    __sync_val_compare_and_swap(&state.cycle.g1_stage, G1_MARKED, G1_MARKING);
}

/* JDK 8 only: the marking thread asks for a pause. Cleanup is the one that frees regions there, and after it
 * the thread passes no probe that pauses would not have to wait for. */
PROBE(on_g1_before_pause)
{
    if (state.cycle.g1_stage == G1_MARKED)
        g1_sweep_old_table();
}

static long note_if_freed(__u32 index, void *unused)
{
    struct region_note *note = region_note(index);

    if (note && read_region_top(index) <= layout.gc.heap_low + ((__u64)index << layout.gc.region_shift))
        note->freed_in = state.era;
    return 0;
}

/* The marking thread is back from a pause. It still holds the heap's lock, so no region is handed out, and no
 * other pause begins. */
PROBE(on_g1_after_pause)
{
    if (state.cycle.g1_stage != G1_MARKED || (layout.gc.g1.judges_at_cleanup && !state.cycle.g1_is_swept))
        return;
    state.cycle.g1_stage = G1_RECLAIMED;
    state.cycle.is_moving[GENERATION_OLD] = true;
    __sync_fetch_and_add(&state.era, 1);
    bpf_loop(layout.gc.region_count, note_if_freed, NULL, 0);
    g1_drop_unmarked(YOUNG_TABLE);
    if (state.cycle.g1_is_swept || table_length(TABLE_OLD) <= SWEPT_AT_ONCE)
        g1_finish_cycle();
}

/* ConcurrentGCTimer::register_gc_concurrent_start. The bitmap stands until this thread clears it. */
PROBE(on_g1_concurrent_phase)
{
    if (state.cycle.g1_stage == G1_RECLAIMED)
        g1_finish_cycle();
}
