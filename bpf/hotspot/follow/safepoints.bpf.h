/* The start and end of every stop of the program, for a collection or anything else. They keep the program's
 * clock, which stands still meanwhile, so that a long pause does not look like a stuck finalizer. While these
 * probes rest, user space holds the program's clock as if that were one long stop. */
#pragma once

#include "bpf/budget/passes.bpf.h"
#include "bpf/follow/dumps.bpf.h"

PROBE(on_safepoint_begin)
{
    state.program_clock = program_clock_set(state.program_clock, hit->time_ns, false);
    begin_pause(hit->time_ns);
}

/* VM_HeapDumper::doit, which may collect before it writes. */
PROBE(on_heap_dump)
{
    begin_heap_dump(hit->time_ns);
}

PROBE(on_safepoint_end)
{
    end_pause(hit->time_ns);
    if (state.dump.ended != state.dump.begun)
        end_heap_dump(hit->time_ns, false);
    state.program_clock = program_clock_set(state.program_clock, hit->time_ns, true);
}
