/* Keeps the tables within their room without favouring early or late objects. An entry that is kept with
 * probability 1/2 stands for twice as much, so every sum stays an unbiased estimate.
 *
 * When a collection leaves the tables crowded, the stacks that hold most are halved, and admit half as many
 * from then on. So a flood thins itself, and a small site stays exact. Between collections, the last eighth
 * of the room is rationed ever more tightly. */
#pragma once

#include "bpf/table/pass.bpf.h"

enum {
    RATIONING_BANDS = 16,
    THINNING_LIMIT = 31,
    /* A stack is heavy from this fraction of what the average entry's stack holds. */
    HEAVY_FRACTION = 4,
    /* In the first half of the bands, a stack that holds less than this part of the room is not rationed. */
    LIGHT_FRACTION = 256,
    GAPS_FRACTION = 8, /* of the old table, from which it is tidied */
};

/* Not static: clang would split it into its fields, and give them BTF that Linux 6.1 refuses. */
struct {
    __u64 sum, sum_of_squares;
    __u32 halvings;
    bool any;
} thinning;

static __always_inline __u32 crowded_from(void)
{
    return state.budget.room - state.budget.room / 8;
}

static __always_inline __u32 rationing(const struct stack_slot *slot)
{
    __u64 length = tracked_entries(), band;

    if (length < crowded_from())
        return 0;
    band = 1 + (length - crowded_from()) * RATIONING_BANDS / (state.budget.room - crowded_from() + 1);
    return band <= RATIONING_BANDS / 2 && slot->holders < state.budget.room / LIGHT_FRACTION ? 0 : band;
}

/* Sets a new entry's thinning, and says whether it is kept. */
static __always_inline bool admits(struct entry *entry)
{
    struct stack_slot *slot = stack_slot(entry->stack_id);
    __u32 tosses;

    if (!slot)
        return true;
    tosses = slot->thinning + rationing(slot);
    if (!tosses)
        return true;
    entry->thinning = min_u64(tosses, THINNING_LIMIT);
    slot->most_thinned = max_u64(slot->most_thinned, entry->thinning);
    return wins_toss(entry->thinning);
}

static long weigh_stack(__u32 stack_id, void *unused)
{
    const struct stack_slot *slot = stack_slot(stack_id);
    __u64 holders = slot ? slot->holders : 0;

    thinning.sum += holders;
    thinning.sum_of_squares += holders * holders;
    return 0;
}

static long tighten_stack(__u32 stack_id, void *unused)
{
    struct stack_slot *slot = stack_slot(stack_id);

    if (slot && slot->thinning < THINNING_LIMIT &&
        (__u64)slot->holders * HEAVY_FRACTION * thinning.sum >= thinning.sum_of_squares) {
        slot->thinning = min_u64(slot->thinning + thinning.halvings, THINNING_LIMIT);
        slot->most_thinned = max_u64(slot->most_thinned, slot->thinning);
        thinning.any = true;
    }
    return 0;
}

static long relax_stack(__u32 stack_id, void *unused)
{
    struct stack_slot *slot = stack_slot(stack_id);

    if (slot && slot->thinning && --slot->thinning)
        thinning.any = true;
    return 0;
}

static __always_inline enum fate judge_unchanged(struct entry *entry)
{
    return FATE_ALIVE;
}

/* Thins, and takes out the dead. */
DEFINE_PASS(tidy_entries, judge_unchanged)

static __always_inline __u32 affordable_entries(void)
{
    return min_u64(state.budget.pause_room, state.budget.cpu_room);
}

__noinline int tighten_stacks(void)
{
    __u64 entries = tracked_entries(), affordable = affordable_entries();

    if (affordable < settings.max_objects)
        count_loss(affordable == state.budget.pause_room ? KERNEL_LOSS_PAUSE_GUARD : KERNEL_LOSS_PASS_GUARD);
    thinning.halvings = 1;
    for (int i = 1; i < THINNING_LIMIT; i++)
        thinning.halvings += (affordable - (entries >> i)) >> 63;
    thinning.sum = thinning.sum_of_squares = 0;
    bpf_loop(settings.stack_slots, weigh_stack, NULL, 0);
    bpf_loop(settings.stack_slots, tighten_stack, NULL, 0);
    return 0;
}

static __always_inline __u32 entries_within(__u32 reach)
{
    return (reach & YOUNG_TABLE ? table_entries(table_state(TABLE_YOUNG)) : 0) +
           (reach & OLD_TABLE ? table_entries(table_state(TABLE_OLD)) : 0);
}

/* Those of these tables that are still to be thinned. */
static __always_inline __u32 unthinned(__u32 reach)
{
    return reach &
           (cursor_of(TABLE_YOUNG)->must_thin << TABLE_YOUNG | cursor_of(TABLE_OLD)->must_thin << TABLE_OLD);
}

static __always_inline void order_thinning(enum table_index table)
{
    struct pass_cursor *cursor = cursor_of(table);

    cursor->must_thin = true;
    cursor->slice_next = cursor->slice_kept = 0;
}

/* After a collection, for the tables that its thread may rewrite. Tightening would not help if that is only
 * the smaller one. A room far below the tables' length would turn every new object away. */
static __always_inline void balance_tables(__u32 reach)
{
    __u32 entries = tracked_entries(), untidy;

    state.budget.room = min_u64(max_u64(affordable_entries(), entries + entries / 8), settings.max_objects);
    if (entries >= crowded_from() && entries_within(reach) >= entries / 2 && !unthinned(reach)) {
        tighten_stacks();
        if (reach & YOUNG_TABLE)
            order_thinning(TABLE_YOUNG);
        if (reach & OLD_TABLE)
            order_thinning(TABLE_OLD);
    } else if (thinning.any && entries < state.budget.room / 4) {
        thinning.any = false;
        bpf_loop(settings.stack_slots, relax_stack, NULL, 0);
    }
    untidy = unthinned(reach);
    if (table_state(TABLE_OLD)->gaps * GAPS_FRACTION > table_length(TABLE_OLD))
        untidy |= reach & OLD_TABLE;
    if (untidy)
        tidy_entries(state.program_clock & 1 ? untidy | ONE_SLICE : untidy);
}
