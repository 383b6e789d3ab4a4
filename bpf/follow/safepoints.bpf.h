/* The start and end of every stop of the program, for a collection or anything else. */
#pragma once

#include "bpf/follow/paused/g1.bpf.h"

SEC("uprobe.s")
int on_safepoint_begin(struct pt_regs *regs)
{
    state.program_clock = program_time_ns(state.program_clock, bpf_ktime_get_ns()) << 1 | 1;
    return 0;
}

SEC("uprobe.s")
int on_safepoint_end(struct pt_regs *regs)
{
    __u64 now_ns;

    if (settings.gc.collector == COLLECTOR_G1)
        g1_end_safepoint();
    now_ns = bpf_ktime_get_ns();
    state.program_clock = (now_ns - program_time_ns(state.program_clock, now_ns)) << 1;
    return 0;
}
