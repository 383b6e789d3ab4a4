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
};

/* Not static: clang would split it into its fields, and give them BTF that Linux 6.1 refuses. */
struct {
    __u64 sum, sum_of_squares;
    bool any;
} thinning;

static __always_inline __u32 crowded_from(void)
{
    return state.guard.room - state.guard.room / 8;
}

static __always_inline __u32 rationing(const struct stack_slot *slot)
{
    __u64 length = tracked_entries(), band;

    if (length < crowded_from())
        return 0;
    band = 1 + (length - crowded_from()) * RATIONING_BANDS / (state.guard.room - crowded_from() + 1);
    return band <= RATIONING_BANDS / 2 && slot->holders < state.guard.room / LIGHT_FRACTION ? 0 : band;
}

/* Raises the entry's thinning, and says whether it is kept. */
static __always_inline bool admits(struct entry *entry)
{
    struct stack_slot *slot = stack_slot(entry->stack_id);
    __u32 tosses, won = entry->thinning;

    if (!slot)
        return true;
    tosses = slot->thinning + rationing(slot);
    if (tosses <= won)
        return true;
    slot->was_thinned = true;
    entry->thinning = tosses < THINNING_LIMIT ? tosses : THINNING_LIMIT;
    return wins_toss(entry->thinning - won);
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
        slot->thinning++;
        slot->was_thinned = thinning.any = true;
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

static __always_inline enum fate judge_thinned(struct entry *entry)
{
    const struct stack_slot *slot = stack_slot(entry->stack_id);
    __u32 tosses;

    /* A bookmark has no id. */
    if (!slot || !entry->id || slot->thinning <= entry->thinning)
        return FATE_ALIVE;
    tosses = slot->thinning - entry->thinning;
    entry->thinning = slot->thinning;
    return wins_toss(tosses) ? FATE_ALIVE : FATE_THINNED;
}

DEFINE_PASS(thin_entries, judge_thinned)

/* A room far below the tables' length would turn every new object away. */
static __always_inline void fit_room(void)
{
    __u32 least = tracked_entries() + tracked_entries() / 8;
    __u32 room = state.guard.affordable > least ? state.guard.affordable : least;

    if (room < state.guard.room)
        state.guard.room = room;
}

/* After a collection. Tightening would not help a thread that may rewrite only the smaller table. */
static __always_inline void balance_tables(enum table_set tables)
{
    __u32 within_reach = (tables & YOUNG_TABLE ? table_length(TABLE_YOUNG) : 0) +
                         (tables & OLD_TABLE ? table_length(TABLE_OLD) : 0);

    fit_room();
    if (tracked_entries() >= crowded_from() && within_reach >= tracked_entries() / 2) {
        if (state.guard.affordable < settings.max_objects)
            count_loss(KERNEL_LOSS_PAUSE_GUARD);
        thinning.sum = thinning.sum_of_squares = 0;
        bpf_loop(settings.stack_slots, weigh_stack, NULL, 0);
        bpf_loop(settings.stack_slots, tighten_stack, NULL, 0);
        thin_entries(tables);
    } else if (thinning.any && tracked_entries() < state.guard.room / 4) {
        thinning.any = false;
        bpf_loop(settings.stack_slots, relax_stack, NULL, 0);
    }
}
