/* A heap dump is written with the program held. A system dump is the core of a forked child, for which it
 * need not be. Either may have collected first. */
#pragma once

#include "bpf/follow/dumps.bpf.h"
#include "bpf/openj9/follow/collections.bpf.h"

/* Not static: see `spaces`. */
struct {
    __u64 thread; /* 0 unless it has yet to fork */
    __u64 program_clock;
    bool met_collection;
} system_dump;

static __always_inline bool another_collects(void)
{
    return state.cycle.stage == STAGE_COLLECTING && followed.pause_of != bpf_get_current_pid_tgid();
}

static __always_inline void begin_dump(__u64 now_ns)
{
    if (!another_collects()) {
        end_collections();
        if (read_word(layout.vm + layout.at.vm_exclusive_state))
            state.cycle.stage = STAGE_DUMPING;
    }
    begin_heap_dump(now_ns);
}

/* doHeapDump */
PROBE(on_heap_dump)
{
    begin_dump(hit->time_ns);
    end_heap_dump(hit->time_ns, false);
}

/* omrdump_create */
PROBE(on_system_dump)
{
    system_dump.met_collection = another_collects();
    system_dump.program_clock = state.program_clock;
    system_dump.thread = bpf_get_current_pid_tgid();
    begin_dump(hit->time_ns);
}

/* waitpid; or renameDump, once the core is written, where an older glibc has waitpid elsewhere. */
PROBE(on_dump_forked)
{
    if (system_dump.thread != bpf_get_current_pid_tgid())
        return;
    system_dump.thread = 0;
    end_heap_dump(hit->time_ns,
                  system_dump.met_collection || system_dump.program_clock != state.program_clock);
}
