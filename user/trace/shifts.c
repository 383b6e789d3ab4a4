#include "trace/shifts.h"

#include <math.h>

#include "base/clock.h"
#include "trace/sampling_guard.h"

/* A period is a rest and a shift. It varies, so that it cannot keep step with the program. */
#define SHORTEST_PERIOD_S 1.0
#define LONGEST_PERIOD_S 2.0
/* After a rest in which we were stopped or starved. */
#define LONGEST_STRETCH 1000.0

struct shifts {
    struct probes *probes;
    const struct process *process;
    struct sampling_guard guard;
    double bytes_per_s; /* in the latest shift */
    GAsyncQueue *stop;
    GThread *thread;
};

/* False once it is time to end. */
static bool wait_for(struct shifts *shifts, double seconds)
{
    return !g_async_queue_timeout_pop(shifts->stop, (guint64)(MAX(seconds, 0) * G_USEC_PER_SEC)) &&
           process_is_alive(shifts->process);
}

static bool work(struct shifts *shifts, double seconds)
{
    const volatile struct sample_counts *now = &shifts->probes->state->samples;
    struct sample_counts before = *now;
    double began_s = now_s(), jvm_s = process_cpu_time_s(shifts->process);

    if (!wait_for(shifts, seconds))
        return false;
    sampling_guard_review(
        &shifts->guard, (struct shift_reading){now_s() - began_s, process_cpu_time_s(shifts->process) - jvm_s,
                                               (double)(now->offered - before.offered),
                                               (double)(now->offered_outside - before.offered_outside),
                                               (double)(now->kept - before.kept)});
    shifts->probes->state->guard.samples_per_s = lround(shifts->guard.samples_per_s);
    shifts->bytes_per_s =
        (double)(now->covered_bytes + now->missed_bytes - before.covered_bytes - before.missed_bytes) /
        (now_s() - began_s);
    return true;
}

static __u64 in_ns(double seconds)
{
    return (__u64)(seconds * 1e9);
}

/* Each refusal to put the probes back makes the rest longer. */
static bool take_probes_off(struct shifts *shifts, double until_s)
{
    probes_rest_sampling(shifts->probes, SAMPLE_IN_NEW_BUFFER);
    if (!shifts->guard.spares_large)
        probes_rest_sampling(shifts->probes, SAMPLE_OUTSIDE_BUFFER);
    while (wait_for(shifts, until_s - now_s())) {
        if (probes_resume_sampling(shifts->probes, process_pid(shifts->process)))
            return true;
        shifts->probes->state->lost[KERNEL_LOSS_SAMPLING_REFUSED]++;
        until_s = now_s() + SHORTEST_PERIOD_S;
    }
    return false;
}

static bool rest(struct shifts *shifts, double seconds, double next_shift_s)
{
    volatile struct shift *shift = &shifts->probes->state->shift;
    double began_s = now_s();

    shifts->probes->state->lost[KERNEL_LOSS_SAMPLING_RESTED]++;
    shift->spares_large = shifts->guard.spares_large;
    shift->bytes_per_us = llround(shifts->bytes_per_s / G_USEC_PER_SEC);
    shift->rest_began_ns = in_ns(began_s);
    shift->is_resting = true;
    if (!take_probes_off(shifts, began_s + seconds))
        return false;
    shift->stretch = lround(MIN((now_s() - began_s) / next_shift_s, LONGEST_STRETCH) * STRETCH_PARTS);
    shift->ends_ns = in_ns(now_s() + next_shift_s);
    shift->number++;
    shift->rested_bytes = shift_rested_bytes(shift, in_ns(now_s()));
    shift->is_resting = false;
    return true;
}

static gpointer run(gpointer context)
{
    struct shifts *shifts = context;
    double period_s = SHORTEST_PERIOD_S;

    while (work(shifts, period_s * shifts->guard.duty)) {
        double duty = shifts->guard.duty;

        period_s = g_random_double_range(SHORTEST_PERIOD_S, LONGEST_PERIOD_S);
        if (duty < 1 && !rest(shifts, period_s * (1 - duty), period_s * duty))
            break;
    }
    return NULL;
}

struct shifts *shifts_new(struct probes *probes, const struct process *process, double max_cpu_share)
{
    struct shifts *shifts = g_new(struct shifts, 1);

    *shifts =
        (struct shifts){probes, process, sampling_guard_new(max_cpu_share), .stop = g_async_queue_new()};
    shifts->thread = g_thread_new("shifts", run, shifts);
    return shifts;
}

void shifts_free(struct shifts *shifts)
{
    if (!shifts)
        return;
    g_async_queue_push(shifts->stop, shifts);
    g_thread_join(shifts->thread);
    g_async_queue_unref(shifts->stop);
    g_free(shifts);
}
