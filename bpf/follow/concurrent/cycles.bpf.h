/* What the concurrent collectors have in common: the program allocates while they run. */
#pragma once

#include "bpf/follow/progress.bpf.h"
#include "bpf/table/thinning.bpf.h"

static __u64 allocated_before_cycle;

static __always_inline __u64 allocated_bytes(void)
{
    return state.samples.covered_bytes + state.samples.missed_bytes +
           unsampled_bytes(&state.unsampled, bpf_ktime_get_ns());
}

static __always_inline void begin_cycle(void)
{
    allocated_before_cycle = allocated_bytes();
}

/* `examination` has begun only if this cycle examined the old objects. */
static __always_inline void end_cycle(struct examination *examination)
{
    __u64 floating_bytes = allocated_bytes() - allocated_before_cycle;

    if (examination && examination->began_ns)
        end_examination(examination, floating_bytes);
    else
        note_occupancy(floating_bytes);
}
