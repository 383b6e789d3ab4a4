/* G1's young and mixed pauses, its marking cycle, and the regions that it frees without evacuating them. */
#pragma once

#include "bpf/follow/marks.bpf.h"
#include "bpf/follow/progress.bpf.h"
#include "bpf/follow/regions.bpf.h"

enum {
    ATTRIBUTES_PER_READ = 64,
};

static __s8 attributes_read[ATTRIBUTES_PER_READ * ATTRIBUTE_BYTES_LIMIT];
static bool attributes_unreadable, pause_is_mixed;
static bool cycle_is_running, cycle_has_marked, sweep_is_due;
static struct examination cycle_examination;
static __u64 cycle_started_after; /* collections */

/* Any young pause may free a humongous object, so what could be one stays in the young table. */
static __always_inline bool may_be_humongous(const struct entry *entry)
{
    return (__u64)entry->size_words * WORD * 2 >= 1ULL << settings.gc.region_shift;
}

static __always_inline enum fate g1_outside_young(const struct entry *entry)
{
    return may_be_humongous(entry) ? FATE_ALIVE : FATE_OLD;
}

static long note_attribute(__u32 index, void *unused)
{
    struct region_note *note = region_note(index);
    __u32 bytes = settings.gc.g1.attribute_bytes, place = index % ATTRIBUTES_PER_READ;

    if (place == 0) {
        __u64 count = settings.gc.region_count - index;

        if (count > ATTRIBUTES_PER_READ)
            count = ATTRIBUTES_PER_READ;
        if (!jvm_read(THIS_JVM, settings.gc.g1.attributes + (__u64)index * bytes, attributes_read,
                      count * bytes))
            attributes_unreadable = true;
    }
    if (note) {
        note->type =
            attributes_read[(place * bytes + settings.gc.g1.attribute_type) % sizeof(attributes_read)];
        if (note->type > settings.gc.g1.young_type)
            pause_is_mixed = true;
    }
    return 0;
}

/* Every young region is in every collection set, so an entry outside it is old. That shows a promotion one
 * pause late, and needs no region types. */
static __always_inline enum fate judge_evacuated(struct entry *entry)
{
    const struct region_note *note = region_note(region_index(entry->address));

    if (!note || attributes_unreadable)
        return FATE_UNKNOWN;
    return note->type >= settings.gc.g1.young_type ? follow_copy(entry) : g1_outside_young(entry);
}

DEFINE_PASS(g1_follow_evacuation, judge_evacuated)

static __always_inline void g1_follow_pause(void)
{
    attributes_unreadable = pause_is_mixed = false;
    bpf_loop(settings.gc.region_count, note_attribute, NULL, 0);
    g1_follow_evacuation(pause_is_mixed || attributes_unreadable ? BOTH_TABLES : YOUNG_TABLE);
}

/* A freed region's top is back at its bottom. */
static __always_inline enum fate judge_by_top(struct entry *entry)
{
    __u32 index = region_index(entry->address);
    struct region_note *note = region_note(index);

    if (!note)
        return FATE_UNKNOWN;
    if (note->read_in != state.passes) {
        note->read_in = state.passes;
        note->top =
            read_word(read_word(settings.gc.g1.regions + (__u64)index * WORD) + settings.gc.g1.region_top);
    }
    if (!note->top)
        return FATE_UNKNOWN;
    return entry->address < note->top ? FATE_ALIVE : FATE_DEAD;
}

DEFINE_PASS(g1_sweep, judge_by_top)

/* Marking says nothing of objects that were born or moved since the cycle began, nor of those in regions that
 * were kept after a failed evacuation. */
static __always_inline enum fate judge_by_marking(struct entry *entry)
{
    __u16 collections_in_place = state.collections - entry->placed_at;

    if (collections_in_place < state.collections - cycle_started_after || entry->flags & ENTRY_LEFT_IN_PLACE)
        return FATE_ALIVE;
    return judge_by_bitmap(entry);
}

DEFINE_PASS(g1_drop_unmarked, judge_by_marking)

static __always_inline void g1_finish_marking(void)
{
    if (!cycle_is_running)
        return;
    cycle_is_running = false;
    find_mark_bitmap();
    g1_drop_unmarked(BOTH_TABLES);
    cycle_has_marked = true;
}

/* In the young pause that starts a marking cycle, before it evacuates. */
SEC("uprobe.s")
int on_g1_cycle_start(struct pt_regs *regs)
{
    cycle_started_after = state.collections;
    cycle_is_running = true;
    cycle_examination = new_examination();
    cycle_examination.only_marks = true;
    return 0;
}

/* The pause that frees wholly dead regions: Remark, or on JDK 8 Cleanup. */
SEC("uprobe.s")
int on_g1_reclaim_pause(struct pt_regs *regs)
{
    if (settings.gc.g1.judges_at_cleanup)
        g1_finish_marking();
    sweep_is_due = true;
    return 0;
}

/* This stands in for a return probe on that pause, which would rewrite the JVM's stack. */
static __always_inline void g1_end_safepoint(void)
{
    if (sweep_is_due)
        g1_sweep(BOTH_TABLES);
    if (cycle_has_marked)
        end_examination(&cycle_examination, 0);
    sweep_is_due = cycle_has_marked = false;
}
