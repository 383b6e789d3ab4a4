/* The start and end of every stop of the program, for a collection or anything else. They keep the program's
 * clock, which stands still meanwhile, so that a long pause does not look like a stuck finalizer. While these
 * probes rest, user space holds the program's clock as if that were one long stop. */
#pragma once

#include "bpf/budget/passes.bpf.h"

PROBE(on_safepoint_begin)
{
    state.program_clock = program_clock_set(state.program_clock, hit->time_ns, false);
    begin_pause(hit->time_ns);
}

/* VM_HeapDumper::doit, which may collect before it writes. */
PROBE(on_heap_dump)
{
    state.dump.began_ns = hit->time_ns;
    state.dump.clock_shift = meter_of(CREW_SAFEPOINTS)->shift;
    state.dump.begun++;
    wake_user_space();
}

static __always_inline void end_heap_dump(__u64 now_ns)
{
    state.dump.ended_ns = now_ns;
    state.dump.last_id = state.last_id;
    state.dump.passes = state.passes;
    state.dump.was_moving =
        state.cycle.is_moving[GENERATION_YOUNG] || state.cycle.is_moving[GENERATION_OLD] ||
        state.dump.clock_shift != meter_of(CREW_SAFEPOINTS)->shift || is_resting(CREW_COLLECTIONS);
    order_memory();
    state.dump.ended = state.dump.begun;
    wake_user_space();
}

PROBE(on_safepoint_end)
{
    end_pause(hit->time_ns);
    if (state.dump.ended != state.dump.begun)
        end_heap_dump(hit->time_ns);
    state.program_clock = program_clock_set(state.program_clock, hit->time_ns, true);
}
