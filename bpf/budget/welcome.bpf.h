/* The one exception to the budget. Finalizable objects are captured to tell hundreds of callers apart, and a
 * caller that is busy only in a rest would not be seen at all. So the first objects of each stack cost the
 * budget nothing, up to a number for the whole trace. A loop has few stacks, and gains a few milliseconds. */
#pragma once

#include "bpf/table/stack_ids.bpf.h"

enum {
    WELCOMED_PER_STACK = 1024,
    WELCOMED_IN_ALL = 400 * 1000,
    WELCOME_PASSES_NS = 5000, /* to follow one through the few collections that finalization takes */
};

static __u64 welcomed_objects;
static __s64 welcome_passes_ns;

static __always_inline bool welcome_object(__u32 stack_id)
{
    struct stack_slot *slot = stack_slot(stack_id);

    if (!slot || slot->welcomed >= WELCOMED_PER_STACK || welcomed_objects >= WELCOMED_IN_ALL)
        return false;
    slot->welcomed++;
    __sync_fetch_and_add(&welcomed_objects, 1);
    __sync_fetch_and_add(&welcome_passes_ns, WELCOME_PASSES_NS);
    return true;
}

static __always_inline bool welcome_pass(__u64 cost_ns)
{
    if (welcome_passes_ns < (__s64)cost_ns)
        return false;
    __sync_fetch_and_add(&welcome_passes_ns, -cost_ns);
    return true;
}
