/* The program's clock, which stands still from the start of a collection until its thread lets the others go.
 */
#pragma once

#include "bpf/openj9/follow/collections.bpf.h"

PROBE(on_pause_begin)
{
    if (state.program_clock & 1)
        return;
    state.program_clock = program_clock_set(state.program_clock, hit->time_ns, false);
    begin_pause(hit->time_ns);
}

PROBE(on_pause_end)
{
    if (!(state.program_clock & 1) || !lets_others_go(regs))
        return;
    end_pause(hit->time_ns);
    state.program_clock = program_clock_set(state.program_clock, hit->time_ns, true);
}

PROBE(on_out_of_memory)
{
    state.ran_out_ns = hit->time_ns;
}
