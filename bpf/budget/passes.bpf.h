/* What passes over the tables cost: the budget pays for them, and each pause has a limit of its own. */
#pragma once

#include "bpf/budget/meter.bpf.h"
#include "bpf/budget/welcome.bpf.h"
#include "bpf/table/table.bpf.h"

enum {
    SLOWEST_VISIT_NS = 1000,
    SCALED_PAUSE_FRACTION = 5,
};

/* Not static: clang would split it into its fields, and give them BTF that Linux 6.1 refuses. */
struct {
    __u64 began_ns, spent_ns;
    __u64 collected_ns; /* the safepoint may go on, as for a heap dump */
    /* The default limit allows for new objects that were welcomed, or that --max-cpu was raised to take in.
     */
    __u64 excused_ns;
    __u32 entries; /* as it began */
    bool has_overrun;
} pause_cost;

struct stopwatch {
    __u64 wall_ns, cpu_ns;
};

static __always_inline struct stopwatch read_stopwatch(void)
{
    return (struct stopwatch){bpf_ktime_get_ns(), bpf_get_current_task_btf()->se.sum_exec_runtime};
}

static __always_inline bool is_in_pause(void)
{
    return state.program_clock & 1 && !is_resting(CREW_SAFEPOINTS);
}

/* Fewer entries would not help a thread that waits for a CPU. But a thread's CPU time moves only at ticks and
 * switches, so where it has not moved, the wall clock is the better one. */
__noinline int charge_pass(__u64 began_wall_ns, __u64 began_cpu_ns, __u64 visits, bool began_in_pause,
                           bool is_of_young)
{
    struct stopwatch now = read_stopwatch();
    __u64 cost_ns = min_u64(now.wall_ns - began_wall_ns, visits * SLOWEST_VISIT_NS);
    bool is_welcome;

    if (now.cpu_ns != began_cpu_ns)
        cost_ns = min_u64(cost_ns, now.cpu_ns - began_cpu_ns + NS_PER_MS);
    __sync_fetch_and_add(&state.budget.passes_ns, cost_ns);
    if (cost_ns <= LONGEST_HIT_NS)
        return 0;
    is_welcome = welcome_pass(cost_ns);
    if (!is_welcome)
        charge(CREW_COLLECTIONS, cost_ns - LONGEST_HIT_NS, now.wall_ns);
    if (!began_in_pause || began_wall_ns < pause_cost.began_ns)
        return 0;
    pause_cost.spent_ns += cost_ns;
    pause_cost.excused_ns += is_welcome ? cost_ns : is_of_young ? cost_ns * settings.cpu_percent / 100 : 0;
    return 0;
}

static __always_inline void begin_pause(__u64 now_ns)
{
    pause_cost.began_ns = now_ns;
    pause_cost.spent_ns = pause_cost.excused_ns = 0;
    pause_cost.entries = tracked_entries();
}

/* Works out how many entries would have fitted. One slight overrun may be the machine's doing. */
static __always_inline void end_pause(__u64 now_ns)
{
    __u64 spent_ns = pause_cost.spent_ns, allowed_ns = settings.max_pause_ns, room;
    __u64 whole_ns = (pause_cost.collected_ns > pause_cost.began_ns ? pause_cost.collected_ns : now_ns) -
                     pause_cost.began_ns;

    if (settings.max_pause_scales && whole_ns > spent_ns)
        allowed_ns =
            max_u64(allowed_ns, (whole_ns - spent_ns) / SCALED_PAUSE_FRACTION) + pause_cost.excused_ns;
    pause_cost.spent_ns = 0;
    if (spent_ns <= allowed_ns)
        return;
    room = max_u64(pause_cost.entries * (allowed_ns / 1000) / (spent_ns / 1000 + 1), FEWEST_ENTRIES);
    if (pause_cost.has_overrun || spent_ns > 2 * allowed_ns)
        state.budget.pause_room = min_u64(state.budget.pause_room, room);
    pause_cost.has_overrun = true;
}
