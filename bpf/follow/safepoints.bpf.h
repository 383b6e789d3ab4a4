/* The start and end of every stop of the program, for a collection or anything else. */
#pragma once

#include "bpf/follow/paused/g1.bpf.h"

SEC("uprobe.s")
int on_safepoint_begin(struct pt_regs *regs)
{
    state.program_clock = program_time_ns(state.program_clock, bpf_ktime_get_ns()) << 1 | 1;
    return 0;
}

/* VM_HeapDumper::doit, which may collect before it writes. */
SEC("uprobe.s")
int on_heap_dump(struct pt_regs *regs)
{
    state.dump.began_ns = bpf_ktime_get_ns();
    state.dump.begun++;
    wake_user_space();
    return 0;
}

static __always_inline void end_heap_dump(__u64 now_ns)
{
    state.dump.ended_ns = now_ns;
    state.dump.last_id = state.last_id;
    state.dump.passes = state.passes;
    state.dump.was_moving = state.is_moving[GENERATION_YOUNG] || state.is_moving[GENERATION_OLD];
    barrier();
    state.dump.ended = state.dump.begun;
    wake_user_space();
}

SEC("uprobe.s") int on_safepoint_end(struct pt_regs *regs)
{
    __u64 now_ns;

    if (settings.gc.collector == COLLECTOR_G1)
        g1_end_safepoint();
    now_ns = bpf_ktime_get_ns();
    if (state.dump.ended != state.dump.begun)
        end_heap_dump(now_ns);
    state.program_clock = (now_ns - program_time_ns(state.program_clock, now_ns)) << 1;
    return 0;
}
