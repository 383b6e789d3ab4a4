/* Tells user space of a heap dump, so that it keeps the addresses: see trace/dump_watch.h. */
#pragma once

#include "bpf/budget/meter.bpf.h"

static __always_inline void begin_heap_dump(__u64 now_ns)
{
    state.dump.began_ns = now_ns;
    state.dump.clock_shift = meter_of(CREW_SAFEPOINTS)->shift;
    state.dump.begun++;
    wake_user_space();
}

static __always_inline void end_heap_dump(__u64 now_ns, bool was_moving)
{
    state.dump.ended_ns = now_ns;
    state.dump.last_id = state.last_id;
    state.dump.passes = state.passes;
    state.dump.was_moving =
        was_moving || state.cycle.is_moving[GENERATION_YOUNG] || state.cycle.is_moving[GENERATION_OLD] ||
        state.dump.clock_shift != meter_of(CREW_SAFEPOINTS)->shift || is_resting(CREW_COLLECTIONS);
    order_memory();
    state.dump.ended = state.dump.begun;
    wake_user_space();
}
