/* G1's young and mixed pauses. */
#pragma once

#include "bpf/follow/progress.bpf.h"
#include "bpf/hotspot/follow/marks.bpf.h"
#include "bpf/table/regions.bpf.h"

enum {
    ATTRIBUTES_PER_READ = 64,
};

static __s8 attributes_read[ATTRIBUTES_PER_READ * ATTRIBUTE_BYTES_LIMIT];
static bool attributes_unreadable, pause_is_mixed, has_humongous;

/* Any young pause may free a humongous object, so what could be one stays in the young table. */
static __always_inline bool may_be_humongous(const struct entry *entry)
{
    return (__u64)entry->size_words * WORD * 2 >= 1ULL << layout.gc.region_shift;
}

static __always_inline enum fate g1_outside_young(const struct entry *entry)
{
    if (!may_be_humongous(entry))
        return FATE_OLD;
    has_humongous = true;
    return FATE_ALIVE;
}

static long note_attribute(__u32 index, void *unused)
{
    struct region_note *note = region_note(index);
    __u32 bytes = layout.gc.g1.attribute_bytes, place = index % ATTRIBUTES_PER_READ;

    if (place == 0) {
        __u64 count = layout.gc.region_count - index;

        if (count > ATTRIBUTES_PER_READ)
            count = ATTRIBUTES_PER_READ;
        if (!jvm_read(THIS_JVM, layout.gc.g1.attributes + (__u64)index * bytes, attributes_read,
                      count * bytes))
            attributes_unreadable = true;
    }
    if (note) {
        note->type = attributes_read[(place * bytes + layout.gc.g1.attribute_type) % sizeof(attributes_read)];
        if (note->type > layout.gc.g1.young_type) {
            pause_is_mixed = true;
            add_region(&chosen_regions, index);
        }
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
    return note->type >= layout.gc.g1.young_type ? follow_copy(entry) : g1_outside_young(entry);
}

DEFINE_PASS(g1_follow_evacuation, judge_evacuated)

static __always_inline void g1_follow_pause(void)
{
    attributes_unreadable = pause_is_mixed = has_humongous = false;
    __builtin_memset(&chosen_regions, 0, sizeof(chosen_regions));
    bpf_loop(layout.gc.region_count, note_attribute, NULL, 0);
    g1_follow_evacuation(attributes_unreadable ? BOTH_TABLES
                         : pause_is_mixed      ? BOTH_TABLES | CHOSEN_REGIONS
                                               : YOUNG_TABLE);
}

/* A freed region's top is back at its bottom. 0 if it is unreadable. */
static __always_inline __u64 read_region_top(__u32 index)
{
    return read_word(read_word(layout.gc.g1.regions + (__u64)index * WORD) + layout.gc.g1.region_top);
}

static __always_inline enum fate judge_by_top(struct entry *entry)
{
    __u32 index = region_index(entry->address);
    struct region_note *note = region_note(index);

    if (!note)
        return FATE_UNKNOWN;
    if (note->read_in != state.passes) {
        note->read_in = state.passes;
        note->top = read_region_top(index);
    }
    if (!note->top)
        return FATE_UNKNOWN;
    return entry->address < note->top ? FATE_ALIVE : FATE_DEAD;
}

DEFINE_PASS(g1_drop_freed, judge_by_top)

static __always_inline void g1_end_pause(void)
{
    if (has_humongous)
        g1_drop_freed(YOUNG_TABLE);
}
