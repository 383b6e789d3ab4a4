/* A pass asks a collector's judge what became of each entry of a table, and closes the gaps that the dead
 * leave.
 *
 * A judge is `enum fate judge(struct entry *)`. It writes a survivor's new address into the entry. */
#pragma once

#include "bpf/table/stack_ids.bpf.h"
#include "bpf/table/table.bpf.h"

enum fate {
    FATE_ALIVE,
    FATE_OLD, /* alive, and of no more concern to young collections */
    FATE_DEAD,
    FATE_UNKNOWN,
    FATE_THINNED,
};

/* In a map and not on the stack, where the verifier would try to follow each value through the loop. */
static struct pass_cursor {
    __u32 next, kept, end;
} pass_cursors[TABLE_COUNT];

static __always_inline void settle_entry(enum table_index table, __u32 index, struct entry *entry,
                                         enum fate fate)
{
    struct pass_cursor *cursor = &pass_cursors[table];
    struct entry *slot;

    if (fate >= FATE_DEAD) {
        if (fate == FATE_UNKNOWN)
            count_loss(KERNEL_LOSS_NOT_FOLLOWED);
        release_stack_id(entry, fate == FATE_DEAD      ? DEPARTED_DEAD
                                : fate == FATE_UNKNOWN ? DEPARTED_UNKNOWN
                                                       : DEPARTED_THINNED);
    } else if (table == TABLE_OLD || fate != FATE_OLD || !table_append(TABLE_OLD, entry)) {
        __u32 kept = cursor->kept++;

        slot = kept == index ? NULL : table_entry(table, kept);
        if (!slot)
            return;
        *slot = *entry;
    }
    entry->address = 0;
}

static __always_inline void run_pass(enum table_index table, void *visit_chunk)
{
    struct pass_cursor *cursor = &pass_cursors[table];
    __u32 length = table_length(table);

    *cursor = (struct pass_cursor){.end = length};
    __sync_fetch_and_add(&state.tables[table].rewrites, 1);
    bpf_loop((length + CHUNK_ENTRIES - 1) >> CHUNK_SHIFT, visit_chunk, NULL, 0);
    state.tables[table].fill = cursor->kept;
    __sync_fetch_and_add(&state.tables[table].rewrites, 1);
}

/* Two loops, as one bpf_loop stops at 2^23 rounds. */
#define DEFINE_TABLE_PASS(name, judge, table)                                                                \
    static long name##_entry(__u32 round, void *unused)                                                      \
    {                                                                                                        \
        __u32 index = pass_cursors[table].next++;                                                            \
        struct entry *entry = index < pass_cursors[table].end ? table_entry(table, index) : NULL;            \
                                                                                                             \
        if (entry && entry->address)                                                                         \
            settle_entry(table, index, entry, judge(entry));                                                 \
        return !entry;                                                                                       \
    }                                                                                                        \
    static long name##_chunk(__u32 round, void *unused)                                                      \
    {                                                                                                        \
        bpf_loop(CHUNK_ENTRIES, name##_entry, NULL, 0);                                                      \
        return 0;                                                                                            \
    }

/* Defines `name(bool old_too)`. The old table goes first, so that what is promoted is not judged twice. */
#define DEFINE_PASS(name, judge)                                                                             \
    __noinline int name##_judge(struct entry *entry)                                                         \
    {                                                                                                        \
        return entry ? judge(entry) : FATE_UNKNOWN;                                                          \
    }                                                                                                        \
    DEFINE_TABLE_PASS(name##_old, name##_judge, TABLE_OLD)                                                   \
    DEFINE_TABLE_PASS(name##_young, name##_judge, TABLE_YOUNG)                                               \
    __noinline int name(bool old_too)                                                                        \
    {                                                                                                        \
        __sync_fetch_and_add(&state.passes, 1);                                                              \
        if (old_too)                                                                                         \
            run_pass(TABLE_OLD, name##_old_chunk);                                                           \
        run_pass(TABLE_YOUNG, name##_young_chunk);                                                           \
        for (int i = 0; i < BOOKMARKS; i++) {                                                                \
            if (state.bookmarks[i].address && name##_judge(&state.bookmarks[i]) >= FATE_DEAD)                \
                state.bookmarks[i].address = 0;                                                              \
        }                                                                                                    \
        __sync_fetch_and_add(&state.passes, 1);                                                              \
        return 0;                                                                                            \
    }

static __always_inline enum fate judge_lost(struct entry *entry)
{
    return FATE_UNKNOWN;
}

/* After a collection that we could not follow, any address may belong to another object. */
DEFINE_PASS(give_up_entries, judge_lost)
