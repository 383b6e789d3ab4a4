/* A pass asks a collector's judge what became of each entry of a table, and closes the gaps that the dead
 * leave. One thread at a time runs a pass over a table, while any others go on appending to it.
 *
 * A judge is `enum fate judge(struct entry *)`. It writes a survivor's new address into the entry. */
#pragma once

#include "bpf/guard.bpf.h"
#include "bpf/table/stack_ids.bpf.h"
#include "bpf/table/table.bpf.h"

enum fate {
    FATE_ALIVE,
    FATE_OLD, /* alive, and of no more concern to young collections */
    FATE_DEAD,
    FATE_UNKNOWN,
    FATE_THINNED,
};

enum table_set {
    YOUNG_TABLE = 1 << TABLE_YOUNG,
    OLD_TABLE = 1 << TABLE_OLD,
    BOTH_TABLES = YOUNG_TABLE | OLD_TABLE,
};

enum {
    SETTLING_SPINS = 1 << 14, /* an append takes nanoseconds, unless its thread is preempted */
    CLOSING_ATTEMPTS = 4,
};

/* In a map and not on the stack, where the verifier would try to follow each value through the loop. */
static struct pass_cursor {
    __u32 next, kept, end;
    bool may_move; /* every slot before the end has been written */
} pass_cursors[TABLE_COUNT];

static __always_inline struct pass_cursor *cursor_of(__u32 table)
{
    return table == TABLE_OLD ? &pass_cursors[TABLE_OLD] : &pass_cursors[TABLE_YOUNG];
}

static long await_appends(__u32 round, __u32 *table)
{
    struct pass_cursor *cursor = cursor_of(*table);
    __u64 fill = *(volatile __u64 *)&table_state(*table)->fill;

    cursor->end = fill;
    cursor->may_move = fill < ONE_APPEND;
    return cursor->may_move;
}

/* NULL for a hole, and past the end. */
static __always_inline struct entry *next_entry(__u32 table)
{
    struct pass_cursor *cursor = cursor_of(table);
    struct entry *entry = cursor->next < cursor->end ? table_entry(table, cursor->next++) : NULL;

    return entry && entry->address ? entry : NULL;
}

static __always_inline void keep_entry(__u32 table, struct entry *entry)
{
    struct pass_cursor *cursor = cursor_of(table);
    __u32 kept = cursor->kept++;
    struct entry *slot = cursor->may_move && kept + 1 != cursor->next ? table_entry(table, kept) : NULL;

    if (slot) {
        *slot = *entry;
        entry->address = 0;
    }
}

__noinline int settle_entry(__u32 table, struct entry *entry, enum fate fate)
{
    bool is_promoted = fate == FATE_OLD && table == TABLE_YOUNG;

    if (!entry)
        return 0;
    if (is_promoted && table_append(TABLE_OLD, entry)) {
        entry->address = 0;
        return 0;
    }
    /* Only ZGC's old collections never look into the young table. */
    if (fate < FATE_DEAD && !(is_promoted && settings.gc.collector == COLLECTOR_Z)) {
        keep_entry(table, entry);
        return 0;
    }
    if (fate == FATE_UNKNOWN || is_promoted)
        count_loss(is_promoted ? KERNEL_LOSS_TABLE_LATE : KERNEL_LOSS_NOT_FOLLOWED);
    release_stack_id(entry, fate == FATE_DEAD      ? DEPARTED_DEAD
                            : fate == FATE_THINNED ? DEPARTED_THINNED
                                                   : DEPARTED_UNKNOWN);
    entry->address = 0;
    return 0;
}

static long carry_newcomer(__u32 round, __u32 *table)
{
    struct entry *entry = next_entry(*table);

    if (entry)
        keep_entry(*table, entry);
    return 0;
}

/* Returns the number of slots to visit. */
__noinline __u32 open_table(__u32 table)
{
    struct pass_cursor *cursor = cursor_of(table);

    __sync_fetch_and_add(&table_state(table)->rewrites, 1);
    cursor->next = cursor->kept = 0;
    bpf_loop(SETTLING_SPINS, await_appends, &table, 0);
    return cursor->end;
}

static long try_to_shrink(__u32 round, __u32 *table)
{
    struct pass_cursor *cursor = cursor_of(*table);

    if (!cursor->may_move ||
        __sync_val_compare_and_swap(&table_state(*table)->fill, cursor->end, cursor->kept) == cursor->end)
        return 1;
    bpf_loop(SETTLING_SPINS, await_appends, table, 0);
    if (cursor->may_move)
        bpf_loop(cursor->end - cursor->next, carry_newcomer, table, 0);
    return 0;
}

/* What was appended meanwhile moves down too. If appends keep getting in the way, the holes wait for the next
 * pass. */
__noinline int close_table(__u32 table)
{
    bpf_loop(CLOSING_ATTEMPTS, try_to_shrink, &table, 0);
    __sync_fetch_and_add(&table_state(table)->rewrites, 1);
    return 0;
}

/* Defines `name(enum table_set)`. The old table goes first, so that what is promoted is not judged twice.
 * There are two loops, as one bpf_loop stops at 2^23 rounds. */
#define DEFINE_PASS(name, judge)                                                                             \
    __noinline int name##_judge(struct entry *entry)                                                         \
    {                                                                                                        \
        return entry ? judge(entry) : FATE_UNKNOWN;                                                          \
    }                                                                                                        \
    static long name##_entry(__u32 round, __u32 *table)                                                      \
    {                                                                                                        \
        struct entry *entry = next_entry(*table);                                                            \
                                                                                                             \
        if (entry)                                                                                           \
            settle_entry(*table, entry, name##_judge(entry));                                                \
        return cursor_of(*table)->next >= cursor_of(*table)->end;                                            \
    }                                                                                                        \
    static long name##_chunk(__u32 round, __u32 *table)                                                      \
    {                                                                                                        \
        bpf_loop(CHUNK_ENTRIES, name##_entry, table, 0);                                                     \
        return 0;                                                                                            \
    }                                                                                                        \
    __noinline int name##_table(__u32 table)                                                                 \
    {                                                                                                        \
        bpf_loop((open_table(table) + CHUNK_ENTRIES - 1) >> CHUNK_SHIFT, name##_chunk, &table, 0);           \
        return close_table(table);                                                                           \
    }                                                                                                        \
    static __always_inline void name(enum table_set tables)                                                  \
    {                                                                                                        \
        __u64 clock = state.program_clock, began_cpu_ns = thread_cpu_ns();                                   \
        __u32 entries = tracked_entries();                                                                   \
                                                                                                             \
        begin_pass();                                                                                        \
        if (tables & OLD_TABLE)                                                                              \
            name##_table(TABLE_OLD);                                                                         \
        if (tables & YOUNG_TABLE)                                                                            \
            name##_table(TABLE_YOUNG);                                                                       \
        for (int i = 0; i < BOOKMARKS; i++) {                                                                \
            if (state.bookmarks[i].address && name##_judge(&state.bookmarks[i]) >= FATE_DEAD)                \
                state.bookmarks[i].address = 0;                                                              \
        }                                                                                                    \
        end_pass();                                                                                          \
        charge_pass(clock, began_cpu_ns, entries);                                                           \
    }

static __always_inline enum fate judge_lost(struct entry *entry)
{
    return FATE_UNKNOWN;
}

/* After a collection that we could not follow, any address may belong to another object. */
DEFINE_PASS(give_up_entries, judge_lost)
