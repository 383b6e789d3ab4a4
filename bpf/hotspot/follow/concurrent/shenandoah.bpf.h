/* Shenandoah, with one generation or two. The same functions run in concurrent, degenerated and full cycles,
 * one at a time. A region is not reused before the pass that needs it: dead ones wait for the end of weak
 * roots, and evacuated ones for the end of the cycle. */
#pragma once

#include "bpf/hotspot/follow/concurrent/cycles.bpf.h"
#include "bpf/hotspot/follow/marks.bpf.h"
#include "bpf/table/regions.bpf.h"

enum affiliation {
    AFFILIATION_FREE,
    AFFILIATION_YOUNG,
    AFFILIATION_OLD,
};

static __u32 marked_affiliations; /* a bit for each */

/* NULL if it is unreadable. */
static __always_inline const struct region_note *shenandoah_region(__u64 address)
{
    __u32 index = region_index(address);
    struct region_note *note = region_note(index);

    if (note && note->read_in != state.passes) {
        __u64 region = read_word(layout.gc.shenandoah.regions + (__u64)index * WORD);

        note->read_in = state.passes;
        note->type = jvm_uint(THIS_JVM, region + layout.gc.shenandoah.region_state, 1);
        note->top = region ? read_word(layout.gc.shenandoah.marking_tops + (__u64)index * WORD) : 0;
        note->affiliation = layout.gc.is_generational
                                ? jvm_uint(THIS_JVM, layout.gc.shenandoah.affiliations + index, 1)
                                : AFFILIATION_YOUNG;
    }
    return note && note->top && note->affiliation != AFFILIATION_FREE ? note : NULL;
}

static __always_inline bool is_being_evacuated(const struct region_note *note)
{
    return layout.gc.shenandoah.collected_states >> (note->type & 31) & 1;
}

/* 0 if it has none. */
static __always_inline __u64 copy_of(__u64 address)
{
    __u64 mark = read_word(address);

    return is_forwarded(mark) ? mark & ~(__u64)MARK_TAG_MASK : 0;
}

/* Each object has two bits: strongly reachable, and reachable by a finalizer. */
static __always_inline enum fate shenandoah_judge_by_bitmap(__u64 address)
{
    __u64 bit = 2 * bitmap_index(address), word;

    if (!jvm_read(THIS_JVM, layout.gc.shenandoah.bitmap + bit / WORD_BITS * WORD, &word, sizeof(word)))
        return FATE_UNKNOWN;
    return word >> bit % WORD_BITS & 3 ? FATE_ALIVE : FATE_DEAD;
}

/* Evacuation has begun by now, and a full collection may follow one that was left half done. */
static __always_inline enum fate shenandoah_judge_marked(struct entry *entry)
{
    const struct region_note *note = shenandoah_region(entry->address);
    __u64 copy = note && is_being_evacuated(note) ? copy_of(entry->address) : 0;
    enum fate fate = FATE_ALIVE;

    if (copy) {
        place_entry(entry, copy);
        note = shenandoah_region(copy);
    }
    if (!note)
        return FATE_UNKNOWN;
    if (marked_affiliations >> (note->affiliation & 3) & 1 && entry->address < note->top)
        fate = shenandoah_judge_by_bitmap(entry->address);
    return fate == FATE_ALIVE && note->affiliation == AFFILIATION_OLD ? FATE_OLD : fate;
}

DEFINE_PASS(shenandoah_drop_unmarked, shenandoah_judge_marked)

static __always_inline enum fate shenandoah_judge_evacuated(struct entry *entry)
{
    const struct region_note *note = shenandoah_region(entry->address);

    if (!note)
        return FATE_UNKNOWN;
    return is_being_evacuated(note) ? move_entry(entry, copy_of(entry->address)) : FATE_ALIVE;
}

DEFINE_PASS(shenandoah_follow_evacuation, shenandoah_judge_evacuated)
DEFINE_PASS(shenandoah_follow_compaction, follow_forwarding)

/* What was allocated while it marked counts as live too, but lies above the marking's top. */
static long add_live_bytes(__u32 index, __u64 *sum)
{
    __u64 region = read_word(layout.gc.shenandoah.regions + (__u64)index * WORD);
    __u64 top = read_word(layout.gc.shenandoah.marking_tops + (__u64)index * WORD);
    __u64 bottom = layout.gc.heap_low + ((__u64)index << layout.gc.region_shift);

    if (top > bottom)
        *sum += min_u64(read_word(region + layout.gc.shenandoah.region_live_words) * WORD, top - bottom);
    return 0;
}

/* ShenandoahReferenceProcessor::process_references: marking is done. */
PROBE(on_shenandoah_marked)
{
    bool is_young = argument(regs, 0) == layout.gc.shenandoah.reference_processors[GENERATION_YOUNG];
    bool is_old = argument(regs, 0) == layout.gc.shenandoah.reference_processors[GENERATION_OLD];

    marked_affiliations = !is_old << AFFILIATION_YOUNG | !is_young << AFFILIATION_OLD;
    count_collection();
    shenandoah_drop_unmarked(is_young ? YOUNG_TABLE : BOTH_TABLES);
    if (is_old)
        state.cycle.finished = state.cycle.old_begun;
    else if (!is_young)
        state.cycle.finished = state.cycle.begun;
    state.cycle.begun.began_ns = 0;
    if (layout.gc.shenandoah.region_live_words) {
        __u64 live_bytes = 0;

        bpf_loop(layout.gc.region_count, add_live_bytes, &live_bytes, 0);
        state.cycle.finished.floor_bytes = live_bytes;
    }
}

/* ShenandoahHeap::set_has_forwarded_objects(bool), in the pause after which objects begin to move. */
PROBE(on_shenandoah_evacuation)
{
    if (!(__u8)argument(regs, 1))
        return;
    /* Then the end of the last evacuation went unseen. */
    if (state.cycle.is_moving[GENERATION_YOUNG])
        give_up_entries(BOTH_TABLES);
    state.cycle.is_moving[GENERATION_YOUNG] = true;
}

/* update_heap_references: every live object has been copied, and the old copies are intact. */
PROBE(on_shenandoah_evacuated)
{
    shenandoah_follow_evacuation(BOTH_TABLES);
    state.cycle.is_moving[GENERATION_YOUNG] = false;
}

/* ShenandoahFullGC::phase4_compact_objects: about to move them. */
PROBE(on_shenandoah_compaction)
{
    shenandoah_follow_compaction(BOTH_TABLES);
    state.cycle.is_moving[GENERATION_YOUNG] = false;
}

/* ShenandoahHeap::set_concurrent_old_mark_in_progress(bool) */
PROBE(on_shenandoah_old_marking)
{
    if ((__u8)argument(regs, 1)) {
        state.cycle.old_begun = new_examination();
        state.cycle.old_begun.holds_garbage = true;
    }
}

/* GCTracer::report_gc_start. A degenerated cycle goes on with the marking that it interrupted. */
PROBE(on_shenandoah_cycle_start)
{
    if (!state.cycle.begun.began_ns) {
        state.cycle.begun = new_examination();
        begin_cycle();
    }
}

/* GCTracer::report_gc_end */
PROBE(on_shenandoah_cycle_end)
{
    balance_tables(BOTH_TABLES);
    /* The marking's own count needs no guess at what was allocated meanwhile. */
    if (layout.gc.shenandoah.region_live_words)
        begin_cycle();
    end_cycle(&state.cycle.finished);
}
