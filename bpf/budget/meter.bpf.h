/* Every probe is defined by PROBE, which counts its trap and its time against its crew's part of the budget.
 */
#pragma once

#include "bpf/globals.bpf.h"
#include "bpf/own_stack.bpf.h"

enum {
    /* A hit that seems to take longer was preempted, or ran a pass, which is charged apart. */
    LONGEST_HIT_NS = 100 * 1000,
    LONGEST_CPU_WAIT_MS = 20,
    PROGRESS_PARTS = 1024,
    NS_PER_MS = 1000 * 1000,
};

/* Only to wake user space. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} alarms SEC(".maps");

struct hit {
    union cookie cookie;
    __u64 time_ns;
    bool is_free;
};

static __always_inline struct meter *meter_of(__u64 crew)
{
    barrier_var(crew);
    return &state.budget.meters[crew & CREW_MASK];
}

static __always_inline bool is_working(enum crew crew)
{
    return meter_of(crew)->phase == PHASE_WORKING;
}

static __always_inline bool is_resting(enum crew crew)
{
    return meter_of(crew)->phase >= PHASE_RESTING;
}

static __always_inline bool is_making_up(const struct meter *meter, __u64 now_ns)
{
    return now_ns < meter->makes_up_until_ns;
}

/* How much of its quota a shift has spent, in PROGRESS_PARTS. 0 unless it is making up for a rest. */
static __always_inline __u64 shift_progress(const struct meter *meter, __u64 now_ns)
{
    __u64 spent_ns = min_u64(meter->spent_ns - meter->quota_from_ns, meter->quota_ns);

    return is_making_up(meter, now_ns) ? spent_ns * PROGRESS_PARTS / meter->quota_ns : 0;
}

/* Then nothing was in use for just a moment as the shift began. A thread that only waited for a CPU may go on
 * with a release, before it has acquired anything. */
static __always_inline bool began_in_lull(const struct meter *acquisitions, __u64 now_ns)
{
    if (acquisitions->spent_ns == acquisitions->quota_from_ns)
        return now_ns > acquisitions->shift_at_ns + LONGEST_CPU_WAIT_MS * NS_PER_MS;
    return acquisitions->first_hit_ns > acquisitions->shift_at_ns + acquisitions->quota_ns / GRACE_FRACTION;
}

static __always_inline __s64 overdraft_ns(const struct meter *meter, __u64 now_ns)
{
    __u64 limit_at_ns = *(const volatile __u64 *)&meter->limit_at_ns;
    __u64 earned_ns = now_ns > limit_at_ns ? (now_ns - limit_at_ns) / NS_PER_MS * meter->earns_ns_per_ms : 0;

    return meter->spent_ns - meter->borrowed_ns - *(const volatile __u64 *)&meter->limit_ns - earned_ns;
}

static __always_inline bool advance_phase(struct meter *meter, enum phase from)
{
    return __sync_val_compare_and_swap(&meter->phase, from, from + 1) == from;
}

__noinline int charge(__u64 crew, __u64 cost_ns, __u64 now_ns)
{
    struct meter *meter = meter_of(crew);
    __s64 over_ns;

    if (meter->spent_ns == meter->quota_from_ns)
        meter->first_hit_ns = now_ns;
    __sync_fetch_and_add(&meter->spent_ns, cost_ns);
    over_ns = overdraft_ns(meter, now_ns);
    if (over_ns <= 0 || meter->phase >= PHASE_SPENT)
        return 0;
    cost_ns = min_u64(cost_ns, over_ns);
    if (meter->phase == PHASE_WORKING &&
        state.budget.reserve_ns - (__s64)cost_ns >= meter->reserve_floor_ns) {
        __sync_fetch_and_add(&state.budget.reserve_ns, -cost_ns);
        __sync_fetch_and_add(&meter->borrowed_ns, cost_ns);
        return 0;
    }
    advance_phase(meter, PHASE_WORKING);
    if ((__u64)over_ns > meter->grace_ns && advance_phase(meter, PHASE_CLOSING))
        bpf_ringbuf_output(&alarms, &crew, sizeof(crew), BPF_RB_FORCE_WAKEUP);
    return 0;
}

static __always_inline void charge_hit(const struct hit *hit)
{
    __u64 now_ns = bpf_ktime_get_ns();

    if (hit->is_free)
        return;
    __sync_fetch_and_add(&meter_of(hit->cookie.crew)->traps_ns, hit->cookie.trap_ns);
    charge(hit->cookie.crew, hit->cookie.trap_ns + min_u64(now_ns - hit->time_ns, LONGEST_HIT_NS), now_ns);
}

/* The probes stay on through an exec, and what runs after it is not the JVM that we know. */
static __always_inline bool is_same_program(void)
{
    __u64 program = bpf_get_current_task_btf()->self_exec_id + 1;

    if (!state.program)
        state.program = program;
    if (state.program != program)
        state.saw_exec = true;
    return !state.saw_exec;
}

/* Its body follows, with `regs` and `hit`. A crew's probes come off and go on one by one, so none of them
 * works while it rests. */
#define PROBE(name)                                                                                          \
    static __always_inline void name##_body(const registers *regs, struct hit *hit);                         \
    SEC("uprobe.s") int name(registers *regs)                                                                \
    {                                                                                                        \
        struct hit hit = {.cookie.bits = bpf_get_attach_cookie(regs), .time_ns = bpf_ktime_get_ns()};        \
                                                                                                             \
        use_own_stack();                                                                                     \
        if (!is_resting(hit.cookie.crew) && is_same_program())                                               \
            name##_body(regs, &hit);                                                                         \
        charge_hit(&hit);                                                                                    \
        return 0;                                                                                            \
    }                                                                                                        \
    static __always_inline void name##_body(const registers *regs, struct hit *hit)
