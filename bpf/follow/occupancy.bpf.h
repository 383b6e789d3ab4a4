/* What the verdicts need to know of each collection: how full it left the heap, and which objects it
 * examined. */
#pragma once

#include "bpf/globals.bpf.h"

static struct examination examination_begun;

static __always_inline void note_occupancy(void)
{
    __u64 used = 0;

    for (int i = 0; i < USED_TERMS && settings.gc.used[i].top; i++)
        used += read_word(settings.gc.used[i].top) -
                (settings.gc.used[i].bottom ? read_word(settings.gc.used[i].bottom) : 0);
    state.used_bytes = used;
    if (used < state.examination.floor_bytes)
        state.examination.floor_bytes = used;
}

static __always_inline void begin_examination(void)
{
    examination_begun = (struct examination){state.last_id, bpf_ktime_get_ns(), ~0ULL};
}

/* Counts as a pass, so that user space sees all of it or none. */
static __always_inline void end_examination(void)
{
    __sync_fetch_and_add(&state.passes, 1);
    state.examination = examination_begun;
    note_occupancy();
    state.old_collections++;
    __sync_fetch_and_add(&state.passes, 1);
    wake_user_space();
}
