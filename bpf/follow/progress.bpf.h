/* What user space needs to know of each collection: that it happened, how full it left the heap, and which
 * objects it examined. */
#pragma once

#include "runtime.bpf.h"

#define NO_FLOOR (~0ULL)

static __always_inline void count_collection(void)
{
    __sync_fetch_and_add(&state.collections, 1);
    __sync_fetch_and_add(&state.era, 1);
    state.last_collected_ns = bpf_ktime_get_ns();
    state.last_collected_id = state.last_id;
}

/* `floating_bytes` were allocated while it ran, so it could not have freed them. */
static __always_inline void note_occupancy(__u64 floating_bytes)
{
    __u64 used = heap_used_bytes();

    state.used_bytes = used;
    if (used > floating_bytes)
        used -= floating_bytes;
    if (used < state.examination.floor_bytes)
        state.examination.floor_bytes = used;
}

static __always_inline struct examination new_examination(void)
{
    return (struct examination){state.last_id, bpf_ktime_get_ns(), NO_FLOOR, false};
}

/* Counts as a pass, so that user space sees all of it or none. One that began before the attach does not
 * count. */
static __always_inline void end_examination(struct examination *examination, __u64 floating_bytes)
{
    if (!examination->began_ns)
        return;
    begin_pass();
    state.examination = *examination;
    note_occupancy(floating_bytes);
    state.old_collections++;
    end_pass();
    examination->began_ns = 0;
    wake_user_space();
}
