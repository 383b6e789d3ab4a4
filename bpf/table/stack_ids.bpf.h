/* Gives each distinct stack an id, and counts the objects of that stack that have left the table. */
#pragma once

#include "bpf/globals.bpf.h"

enum {
    STACK_PROBES = 32
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1); /* user space sets it */
    __type(key, __u32);
    __type(value, struct stack_slot);
} stack_slots SEC(".maps");

static __always_inline struct stack_slot *stack_slot(__u32 stack_id)
{
    return bpf_map_lookup_elem(&stack_slots, &stack_id);
}

/* Counting before the second look keeps user space from freeing the slot under us. */
static __always_inline bool hold_slot(struct stack_slot *slot, __u64 hash)
{
    __sync_fetch_and_add(&slot->holders, 1);
    order_memory();
    if (*(volatile __u64 *)&slot->hash == hash)
        return true;
    __sync_fetch_and_add(&slot->holders, -1);
    return false;
}

/* Takes the first slot that is free or has this hash. So one stack may get two ids; user space joins them. */
__noinline __u32 hold_stack_id(__u64 hash, __u32 shared_id)
{
    struct stack_slot *slot;

    hash |= SLOT_FIRST_HASH;
    for (__u32 probe = 0; probe < STACK_PROBES; probe++) {
        __u32 stack_id = ((hash >> 32) + probe) & (settings.stack_slots - 1);

        slot = stack_slot(stack_id);
        if (!slot || stack_id < SHARED_STACK_IDS)
            continue;
        if (slot->hash == SLOT_FREE)
            __sync_val_compare_and_swap(&slot->hash, SLOT_FREE, hash);
        if (*(volatile __u64 *)&slot->hash == hash && hold_slot(slot, hash)) {
            slot->shared_id = shared_id;
            return stack_id;
        }
    }
    count_loss(KERNEL_LOSS_STACK_TABLE_FULL);
    slot = stack_slot(shared_id);
    if (slot)
        __sync_fetch_and_add(&slot->holders, 1);
    return shared_id;
}

enum departure {
    DEPARTED_DEAD,
    DEPARTED_UNKNOWN,
    DEPARTED_THINNED, /* the entries that stay stand for it */
};

static __always_inline void count_departure(struct stack_slot *slot, enum departure departure, __u64 parts,
                                            __u64 bytes)
{
    __sync_fetch_and_add(departure == DEPARTED_DEAD ? &slot->freed : &slot->unknown, parts);
    __sync_fetch_and_add(&slot->departed_bytes, bytes);
    order_memory();
    __sync_fetch_and_add(&slot->holders, -1);
}

/* The entry leaves the table, or never got into it. */
static __always_inline void release_stack_id(const struct entry *entry, enum departure departure)
{
    struct stack_slot *slot = stack_slot(entry->stack_id);

    if (!slot)
        return;
    if (departure != DEPARTED_THINNED) {
        count_departure(slot, departure, entry_objects(entry), entry_bytes(entry));
        return;
    }
    count_loss(KERNEL_LOSS_THINNED);
    __sync_fetch_and_add(&slot->thinned_away,
                         (entry->weight_words + entry->size_words - 1ULL) / entry->size_words);
    order_memory();
    __sync_fetch_and_add(&slot->holders, -1);
}
