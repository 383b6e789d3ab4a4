/* ZGC, with one generation or two. Each generation has a table of its own and a thread of its own, and their
 * cycles overlap. Neither pass reads the Java heap or lengthens a pause.
 *
 * An emptied page is reused at once, while its forwarding table still stands. So the pass after marking flags
 * the objects that may move, and only those are looked up later. */
#pragma once

#include "bpf/hotspot/follow/concurrent/cycles.bpf.h"
#include "bpf/hotspot/follow/concurrent/z_pages.bpf.h"

/* What a generation's pass last looked at: neighbours in a table mostly share a page. */
static struct z_pass {
    struct z_page page;
    struct z_live_map live_map;
    struct z_forwarding forwarding;
    __u64 forwarding_at, forwarding_granule;
    __u32 cycle;
} z_passes[GENERATIONS];

static __always_inline enum fate z_judge_by_live_map(const struct z_pass *pass, __u64 address)
{
    const struct z_live_map *map = &pass->live_map;
    __u32 type = pass->page.type;
    __u64 bit, word;

    if (map->cycle != pass->cycle)
        return FATE_DEAD;
    if (type >= Z_PAGE_TYPES)
        return FATE_UNKNOWN;
    bit = 2 * ((z_offset(THIS_JVM, address) - pass->page.start) >> layout.gc.z.alignment_shifts[type]);
    if (bit >= map->bits || map->bits < 64)
        return FATE_UNKNOWN;
    if (!(map->live_segments >> bit / (map->bits / 64) & 1))
        return FATE_DEAD;
    if (!jvm_read(THIS_JVM, map->bitmap + bit / 64 * WORD, &word, sizeof(word)))
        return FATE_UNKNOWN;
    return word >> bit % 64 & 1 ? FATE_ALIVE : FATE_DEAD;
}

static __always_inline bool z_turn_to_page(struct z_pass *pass, __u64 address)
{
    struct z_page *page = &pass->page;

    if (page->granule == z_granule(address))
        return true;
    if (z_read_page(address, page) &&
        jvm_read(THIS_JVM, page->at + layout.gc.z.page_start, &page->start, WORD) &&
        jvm_read(THIS_JVM, page->at + layout.gc.z.page_live_map, &pass->live_map, sizeof(pass->live_map)))
        return true;
    page->granule = 0;
    return false;
}

/* Only a bookmark, or an entry that was promoted under a capture, can be of the other generation. */
static __always_inline enum fate z_judge_marked(struct entry *entry, enum generation generation)
{
    struct z_pass *pass = &z_passes[generation];
    enum fate fate;

    if (entry->flags & ENTRY_MAY_MOVE_ANY & ~(ENTRY_MAY_MOVE << generation))
        return FATE_ALIVE;
    if (!z_turn_to_page(pass, entry->address))
        return FATE_UNKNOWN;
    if (pass->page.generation != generation)
        return generation == GENERATION_YOUNG ? FATE_OLD : FATE_ALIVE;
    if (pass->page.cycle == pass->cycle)
        return FATE_ALIVE;
    fate = z_judge_by_live_map(pass, entry->address);
    entry->flags |= ENTRY_MAY_MOVE << generation;
    return fate;
}

static __always_inline enum fate z_judge_relocated(struct entry *entry, enum generation generation)
{
    struct z_pass *pass = &z_passes[generation];
    __u64 address = entry->address;

    if (!(entry->flags & ENTRY_MAY_MOVE << generation))
        return FATE_ALIVE;
    if (pass->forwarding_granule != z_granule(address)) {
        pass->forwarding_granule = z_granule(address);
        pass->forwarding_at = z_forwarding_of(THIS_JVM, generation, address);
        if (pass->forwarding_at)
            pass->forwarding = z_forwarding_read(THIS_JVM, pass->forwarding_at);
    }
    if (pass->forwarding_at)
        address = z_forwarding_find(THIS_JVM, &pass->forwarding, address);
    if (!address)
        return FATE_UNKNOWN;
    entry->address = address;
    entry->flags &= ~(ENTRY_MAY_MOVE << generation);
    if (generation == GENERATION_OLD || !layout.gc.is_generational)
        return FATE_ALIVE;
    if (pass->page.granule != z_granule(address) && !z_read_page(address, &pass->page))
        return FATE_UNKNOWN;
    return pass->page.generation == GENERATION_OLD ? FATE_OLD : FATE_ALIVE;
}

#define judge_young_marked(entry) z_judge_marked(entry, GENERATION_YOUNG)
#define judge_old_marked(entry) z_judge_marked(entry, GENERATION_OLD)
#define judge_young_relocated(entry) z_judge_relocated(entry, GENERATION_YOUNG)
#define judge_old_relocated(entry) z_judge_relocated(entry, GENERATION_OLD)

DEFINE_PASS(z_drop_young, judge_young_marked)
DEFINE_PASS(z_drop_old, judge_old_marked)
DEFINE_PASS(z_follow_young, judge_young_relocated)
DEFINE_PASS(z_follow_old, judge_old_relocated)

/* `this` is a generation, or a member of one. */
static __always_inline bool z_is_old(const registers *regs)
{
    return layout.gc.is_generational && argument(regs, 0) - layout.gc.z.generations[GENERATION_OLD] <
                                            argument(regs, 0) - layout.gc.z.generations[GENERATION_YOUNG];
}

static __always_inline void z_prepare_pass(enum generation generation)
{
    z_passes[generation].page.granule = z_passes[generation].forwarding_granule = 0;
    z_passes[generation].cycle = z_cycle(generation);
}

static __always_inline void z_after_marking(enum generation generation)
{
    /* Then the end of its last relocation went unseen. */
    if (state.cycle.is_moving[generation])
        give_up_entries(1 << generation);
    state.cycle.is_moving[generation] = true;
    z_prepare_pass(generation);
    count_collection();
    if (generation == GENERATION_OLD)
        z_drop_old(OLD_TABLE);
    else
        z_drop_young(YOUNG_TABLE);
}

static __always_inline void z_after_relocation(enum generation generation)
{
    /* We attached after its marking, so no pass has flagged the bookmarks. */
    for (int i = 0; i < BOOKMARKS && !state.cycle.is_moving[generation]; i++)
        state.bookmarks[i].address = 0;
    z_prepare_pass(generation);
    if (generation == GENERATION_OLD)
        z_follow_old(OLD_TABLE);
    else
        z_follow_young(YOUNG_TABLE);
    state.cycle.is_moving[generation] = false;
}

/* select_relocation_set: marking is done, and no page has been freed. */
PROBE(on_z_marked)
{
    if (z_is_old(regs))
        z_after_marking(GENERATION_OLD);
    else
        z_after_marking(GENERATION_YOUNG);
}

/* ZStatHeap::at_relocate_end: the forwarding tables are complete. */
PROBE(on_z_relocated)
{
    bool is_old = z_is_old(regs);

    if (is_old)
        z_after_relocation(GENERATION_OLD);
    else
        z_after_relocation(GENERATION_YOUNG);
    balance_tables(is_old ? OLD_TABLE : YOUNG_TABLE);
}

static __always_inline bool z_is_minor(const registers *regs)
{
    return layout.gc.is_generational && read_word(argument(regs, 0)) == layout.gc.young_tracer;
}

/* GCTracer::report_gc_start */
PROBE(on_z_cycle_start)
{
    begin_cycle();
    if (!z_is_minor(regs))
        state.cycle.begun = new_examination();
}

/* GCTracer::report_gc_end */
PROBE(on_z_cycle_end)
{
    if (z_is_minor(regs))
        end_cycle(NULL);
    else
        end_cycle(&state.cycle.begun);
}
