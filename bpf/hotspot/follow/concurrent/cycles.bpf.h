/* What the concurrent collectors have in common: the program allocates while they run. */
#pragma once

#include "bpf/follow/progress.bpf.h"
#include "bpf/table/thinning.bpf.h"

static __u64 allocated_before_cycle, shift_before_cycle;

static __always_inline __u64 allocated_bytes(void)
{
    return state.samples.covered_bytes + state.samples.missed_bytes;
}

static __always_inline void begin_cycle(void)
{
    allocated_before_cycle = allocated_bytes();
    shift_before_cycle = meter_of(CREW_SAMPLES)->shift;
}

/* `examination` has begun only if this cycle examined the old objects. What was allocated while sampling
 * rested is not known, and a guess that is too high would show a fall that never was. */
static __always_inline void end_cycle(struct examination *examination)
{
    __u64 floating_bytes = allocated_bytes() - allocated_before_cycle;

    if (!examination || !examination->began_ns) {
        note_occupancy(floating_bytes);
        return;
    }
    if (examination->floor_bytes == NO_FLOOR &&
        (!is_working(CREW_SAMPLES) || meter_of(CREW_SAMPLES)->shift != shift_before_cycle))
        examination->holds_garbage = true;
    end_examination(examination, floating_bytes);
}
