/* A pass asks a collector's judge what became of each entry of a table, and closes the gaps that the dead
 * leave. One thread at a time runs a pass over a table, while any others go on appending to it.
 *
 * A judge is `enum fate judge(struct entry *)`. It writes a survivor's new address into the entry. */
#pragma once

#include "bpf/budget/passes.bpf.h"
#include "bpf/table/read_cache.bpf.h"

enum fate {
    FATE_ALIVE,
    FATE_OLD, /* alive, and of no more concern to young collections */
    FATE_DEAD,
    FATE_UNKNOWN,
    FATE_THINNED,
};

/* What a pass covers. */
enum reach {
    YOUNG_TABLE = 1 << TABLE_YOUNG,
    OLD_TABLE = 1 << TABLE_OLD,
    BOTH_TABLES = YOUNG_TABLE | OLD_TABLE,
    /* Of the old table: only the blocks with objects in `chosen_regions`, and it leaves their gaps. */
    CHOSEN_REGIONS = 4,
    /* Only so many slots of a table as a pause has time for. The next such pass goes on from there. */
    ONE_SLICE = 8,
};

enum {
    SETTLING_SPINS = 1 << 14, /* an append takes nanoseconds, unless its thread is preempted */
    CLOSING_ATTEMPTS = 4,
    SLICE_BLOCKS = 128,
    RUN_ENTRIES = 8,
};

struct region_mask chosen_regions;

/* In a map and not on the stack, where the verifier would try to follow each value through the loop. */
static struct pass_cursor {
    __u32 next, kept, end;
    __u32 reach, visits, removed;
    __u32 slice_next, slice_kept; /* the slots between the two are holes */
    struct region_mask regions;   /* of the entries that stay in their slots in this block */
    bool may_move;                /* every slot before the end has been written */
    bool must_thin;               /* some of its entries are thinned less than their stacks */
} pass_cursors[TABLE_COUNT];

/* With the kernel's mitigations a call costs more than judging an entry, so one function takes several. */
struct run {
    struct entry entries[RUN_ENTRIES];
};

struct visit {
    struct chunk *chunk;
    __u64 table;
};

static __always_inline struct pass_cursor *cursor_of(__u32 table)
{
    return table == TABLE_OLD ? &pass_cursors[TABLE_OLD] : &pass_cursors[TABLE_YOUNG];
}

static __always_inline bool wins_toss(__u32 tosses)
{
    return (bpf_get_prandom_u32() & ((1ULL << tosses) - 1)) == 0;
}

static __always_inline bool survives_thinning(struct entry *entry)
{
    const struct stack_slot *slot = stack_slot(entry->stack_id);
    __u32 tosses;

    if (!slot || slot->thinning <= entry->thinning)
        return true;
    tosses = slot->thinning - entry->thinning;
    entry->thinning = slot->thinning;
    return wins_toss(tosses);
}

/* What holds of an entry whatever the collection. FATE_ALIVE leaves it to the judge. */
static __always_inline enum fate prejudge(struct entry *entry, bool thins)
{
    if (entry->id & ID_DEAD)
        return FATE_DEAD;
    if (entry_is_abandoned(entry, state.abandoned_id))
        return FATE_UNKNOWN;
    if (lies_in_freed_region(entry))
        return FATE_DEAD;
    return thins && !survives_thinning(entry) ? FATE_THINNED : FATE_ALIVE;
}

static long await_appends(__u32 round, __u32 *table)
{
    struct pass_cursor *cursor = cursor_of(*table);
    __u64 fill = *(volatile __u64 *)&table_state(*table)->fill;

    order_memory();
    cursor->end = fill;
    cursor->may_move = fill < ONE_APPEND;
    return cursor->may_move;
}

/* The entry is the one before the cursor. */
static __always_inline void keep_entry(__u32 table, struct entry *entry)
{
    struct pass_cursor *cursor = cursor_of(table);
    __u32 index = cursor->may_move ? cursor->kept++ : cursor->next - 1;
    bool moves = index + 1 != cursor->next;
    struct chunk *chunk = moves || notes_regions(table) ? table_chunk(table, index) : NULL;

    if (chunk && notes_regions(table))
        add_region(block_regions(chunk, index), region_index(entry->address));
    if (chunk && moves) {
        chunk->entries[index % CHUNK_ENTRIES] = *entry;
        entry->address = 0;
    }
}

__noinline int settle_entry(__u32 table, struct entry *entry, enum fate fate)
{
    bool is_promoted = fate == FATE_OLD && table == TABLE_YOUNG;

    if (!entry)
        return 0;
    if (!is_promoted || !table_append(TABLE_OLD, entry)) {
        if (fate < FATE_DEAD && !(is_promoted && settings.following.keeps_tables_apart)) {
            keep_entry(table, entry);
            return 0;
        }
        if (fate == FATE_UNKNOWN || is_promoted)
            count_loss(is_promoted ? KERNEL_LOSS_TABLE_LATE : KERNEL_LOSS_NOT_FOLLOWED);
        release_stack_id(entry, fate == FATE_DEAD      ? DEPARTED_DEAD
                                : fate == FATE_THINNED ? DEPARTED_THINNED
                                                       : DEPARTED_UNKNOWN);
    }
    cursor_of(table)->removed += !(entry->id & ID_DEAD);
    entry->address = 0;
    return 0;
}

/* Most survivors stay in their slots, which takes no call. The entry is the one before the cursor. */
static __always_inline void settle_quickly(__u32 table, struct entry *entry, enum fate fate)
{
    struct pass_cursor *cursor = cursor_of(table);

    if (fate > (table == TABLE_OLD ? FATE_OLD : FATE_ALIVE) ||
        (cursor->may_move && cursor->kept + 1 != cursor->next)) {
        settle_entry(table, entry, fate);
        return;
    }
    cursor->kept++;
    if (settings.following.chooses_regions)
        add_region(&cursor->regions, region_index(entry->address));
}

static long carry_newcomer(__u32 round, __u32 *table)
{
    __u32 index = cursor_of(*table)->next++;
    struct chunk *chunk = table_chunk(*table, index);

    if (chunk && chunk->entries[index % CHUNK_ENTRIES].address)
        keep_entry(*table, &chunk->entries[index % CHUNK_ENTRIES]);
    return 0;
}

static __always_inline bool has_chosen_region(const struct region_mask *regions)
{
    __u64 shared = 0;

    for (int i = 0; i < REGION_MASK_WORDS; i++)
        shared |= regions->words[i] & chosen_regions.words[i];
    return shared;
}

/* Returns how many runs to visit in the block at the cursor. Their regions are noted anew. */
__noinline __u32 open_block(__u32 table)
{
    struct pass_cursor *cursor = cursor_of(table);
    struct chunk *chunk = table_chunk(table, cursor->next);
    __u32 slots = min_u64(cursor->end - cursor->next, BLOCK_ENTRIES);

    if (chunk && notes_regions(table)) {
        struct region_mask *regions = block_regions(chunk, cursor->next);

        if (cursor->reach & CHOSEN_REGIONS && !has_chosen_region(regions)) {
            cursor->next += slots;
            cursor->visits++;
            return 0;
        }
        __builtin_memset(regions, 0, sizeof(*regions));
        __builtin_memset(&cursor->regions, 0, sizeof(*regions));
    }
    cursor->visits += slots;
    return (slots + RUN_ENTRIES - 1) / RUN_ENTRIES;
}

__noinline int close_block(__u32 table)
{
    const struct pass_cursor *cursor = cursor_of(table);
    struct chunk *chunk = notes_regions(table) ? table_chunk(table, cursor->next - 1) : NULL;

    for (int i = 0; chunk && i < REGION_MASK_WORDS; i++)
        block_regions(chunk, cursor->next - 1)->words[i] |= cursor->regions.words[i];
    return 0;
}

/* Returns the number of blocks to visit. */
__noinline __u32 open_table(__u32 table, __u32 reach)
{
    struct pass_cursor *cursor = cursor_of(table);
    __u32 blocks;

    __sync_fetch_and_add(&table_state(table)->rewrites, 1);
    bpf_loop(SETTLING_SPINS, await_appends, &table, 0);
    cursor->reach = table == TABLE_OLD ? reach : reach & ~CHOSEN_REGIONS;
    cursor->may_move &= !(cursor->reach & CHOSEN_REGIONS);
    cursor->next = reach & ONE_SLICE ? cursor->slice_next : 0;
    cursor->kept = reach & ONE_SLICE ? cursor->slice_kept : 0;
    cursor->visits = cursor->removed = 0;
    blocks = (cursor->end - cursor->next + BLOCK_ENTRIES - 1) / BLOCK_ENTRIES;
    return reach & ONE_SLICE ? min_u64(blocks, SLICE_BLOCKS) : blocks;
}

static long try_to_shrink(__u32 round, __u32 *table)
{
    struct pass_cursor *cursor = cursor_of(*table);
    struct table *shared = table_state(*table);

    if (!cursor->may_move)
        return 1;
    if (__sync_val_compare_and_swap(&shared->fill, cursor->end, cursor->kept) == cursor->end) {
        shared->gaps -=
            cursor->reach & ONE_SLICE ? min_u64(shared->gaps, cursor->end - cursor->kept) : shared->gaps;
        return 1;
    }
    bpf_loop(SETTLING_SPINS, await_appends, table, 0);
    if (cursor->may_move)
        bpf_loop(cursor->end - cursor->next, carry_newcomer, table, 0);
    return 0;
}

/* What was appended meanwhile moves down too. If appends keep getting in the way, the holes wait for the next
 * pass. Returns the number of visits. */
__noinline __u32 close_table(__u32 table)
{
    struct pass_cursor *cursor = cursor_of(table);
    bool is_done = cursor->next >= cursor->end;

    __sync_fetch_and_add(&table_state(table)->gaps, cursor->removed);
    if (!(cursor->reach & CHOSEN_REGIONS)) {
        cursor->slice_next = is_done ? 0 : cursor->next;
        cursor->slice_kept = is_done ? 0 : cursor->may_move ? cursor->kept : cursor->next;
        cursor->must_thin &= !is_done;
    }
    if (is_done)
        bpf_loop(CLOSING_ATTEMPTS, try_to_shrink, &table, 0);
    order_memory();
    __sync_fetch_and_add(&table_state(table)->rewrites, 1);
    return cursor->visits;
}

/* Defines `name(enum reach)`. The old table goes first, so that what is promoted is not judged twice. */
#define DEFINE_PASS(name, judge)                                                                             \
    __noinline int name##_run(__u32 table, struct run *run)                                                  \
    {                                                                                                        \
        struct pass_cursor *cursor = cursor_of(table);                                                       \
                                                                                                             \
        _Pragma("nounroll") for (int i = 0; run && i < RUN_ENTRIES && cursor->next < cursor->end; i++)       \
        {                                                                                                    \
            struct entry *entry = &run->entries[i];                                                          \
                                                                                                             \
            cursor->next++;                                                                                  \
            if (!entry->address)                                                                             \
                continue;                                                                                    \
            if (!cursor->may_move) /* it may just have been appended */                                      \
                order_memory();                                                                              \
            settle_quickly(table, entry, prejudge(entry, cursor->must_thin) ?: judge(entry));                \
        }                                                                                                    \
        return 0;                                                                                            \
    }                                                                                                        \
    static long name##_next_run(__u32 round, struct visit *visit)                                            \
    {                                                                                                        \
        __u32 index = cursor_of(visit->table)->next / RUN_ENTRIES % (CHUNK_ENTRIES / RUN_ENTRIES);           \
                                                                                                             \
        return !visit->chunk || name##_run(visit->table, (struct run *)visit->chunk->entries + index);       \
    }                                                                                                        \
    static long name##_block(__u32 round, __u32 *table)                                                      \
    {                                                                                                        \
        struct visit visit = {table_chunk(*table, cursor_of(*table)->next), *table};                         \
                                                                                                             \
        if (bpf_loop(open_block(*table), name##_next_run, &visit, 0))                                        \
            close_block(*table);                                                                             \
        return 0;                                                                                            \
    }                                                                                                        \
    __noinline bool name##_keeps(struct entry *bookmark)                                                     \
    {                                                                                                        \
        return bookmark && (prejudge(bookmark, false) ?: judge(bookmark)) < FATE_DEAD;                       \
    }                                                                                                        \
    __noinline __u32 name##_table(__u32 table, __u32 reach)                                                  \
    {                                                                                                        \
        bpf_loop(open_table(table, reach), name##_block, &table, 0);                                         \
        return close_table(table);                                                                           \
    }                                                                                                        \
    static __always_inline void name(__u32 reach)                                                            \
    {                                                                                                        \
        struct stopwatch began = read_stopwatch();                                                           \
        bool in_pause = is_in_pause();                                                                       \
        __u64 visits = 0;                                                                                    \
                                                                                                             \
        begin_pass();                                                                                        \
        empty_cache(CACHE_OF_PASSES);                                                                        \
        if (reach & OLD_TABLE)                                                                               \
            visits += name##_table(TABLE_OLD, reach);                                                        \
        if (reach & YOUNG_TABLE)                                                                             \
            visits += name##_table(TABLE_YOUNG, reach);                                                      \
        for (int i = 0; i < BOOKMARKS; i++) {                                                                \
            if (state.bookmarks[i].address && !name##_keeps(&state.bookmarks[i]))                            \
                state.bookmarks[i].address = 0;                                                              \
        }                                                                                                    \
        end_pass();                                                                                          \
        charge_pass(began.wall_ns, began.cpu_ns, visits, in_pause, reach == YOUNG_TABLE);                    \
    }

static __always_inline enum fate judge_lost(struct entry *entry)
{
    return FATE_UNKNOWN;
}

/* After a collection that we could not follow, any address may belong to another object. */
DEFINE_PASS(give_up_entries, judge_lost)
