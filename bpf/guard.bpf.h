/* Bounds what we cost the JVM. Past either bound objects are dropped at random, and the rest stand for them.
 */
#pragma once

#include "bpf/globals.bpf.h"

enum {
    /* A capture that seems to take longer was preempted. */
    LONGEST_CAPTURE_NS = 64 * 1000,
    /* A thread's CPU time moves in ticks, so a much smaller part of the limit tells nothing. */
    MEASURABLE_FRACTION = 4,
    FEWEST_AFFORDABLE = 1024,
};

/* Not static: clang would split it into its fields, and give them BTF that Linux 6.1 refuses. */
struct {
    __u64 clock;    /* the program's, which names the pause */
    __u64 spent_ns; /* in it so far */
    __u32 entries;  /* as its first pass began */
} pause_cost;

static __always_inline bool wins_toss(__u32 tosses)
{
    return (bpf_get_prandom_u32() & ((1ULL << tosses) - 1)) == 0;
}

/* Before the stack walk. Sets the entry's thinning, and says whether it is kept. */
static __always_inline bool guard_admits(struct entry *entry)
{
    entry->thinning = state.guard.tosses;
    if (!entry->thinning || wins_toss(entry->thinning))
        return true;
    count_loss(KERNEL_LOSS_CPU_GUARD);
    return false;
}

static __always_inline void charge_capture(__u64 began_ns)
{
    __u64 took_ns = bpf_ktime_get_ns() - began_ns;

    __sync_fetch_and_add(&state.guard.capture_ns,
                         took_ns < LONGEST_CAPTURE_NS ? took_ns : LONGEST_CAPTURE_NS);
}

/* Not the wall clock: fewer entries would not help a thread that waits for a CPU. */
static __always_inline __u64 thread_cpu_ns(void)
{
    return bpf_get_current_task_btf()->se.sum_exec_runtime;
}

/* Works out how many entries would fit in the limit at this pause's pace. `clock` was read as the pass began.
 */
__noinline int charge_pass(__u64 clock, __u64 began_cpu_ns, __u32 entries)
{
    __u64 affordable;

    if (!(clock & 1) || clock != state.program_clock)
        return 0;
    if (pause_cost.clock != clock) {
        pause_cost.clock = clock;
        pause_cost.spent_ns = 0;
        pause_cost.entries = entries;
    }
    pause_cost.spent_ns += thread_cpu_ns() - began_cpu_ns;
    if (pause_cost.spent_ns <= settings.max_pause_ns / MEASURABLE_FRACTION ||
        pause_cost.entries <= FEWEST_AFFORDABLE)
        return 0;
    affordable = pause_cost.entries * (settings.max_pause_ns / 1000) / (pause_cost.spent_ns / 1000 + 1);
    if (affordable < state.guard.affordable)
        state.guard.affordable = affordable > FEWEST_AFFORDABLE ? affordable : FEWEST_AFFORDABLE;
    return 0;
}
