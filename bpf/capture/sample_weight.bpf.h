/* How many bytes a sample stands for, and whether it is worth a stack walk.
 *
 * The JVM tells of an object that did not fit in its thread's allocation buffer. That picks an object in
 * proportion to its size, so it may stand for the bytes that filled the buffer. But a thread's first object,
 * and its first after a collection took its buffer away, is told of whatever its size. That one stands for
 * itself alone. */
#pragma once

#include "bpf/capture/thread_state.bpf.h"

enum {
    BUFFER_RESERVE_BYTES = 768, /* the end of a buffer is kept free for prefetching */
    NS_PER_S = 1000 * 1000 * 1000,
    BUDGET_WINDOWS_PER_S = 4,
};

/* Not static: clang would split it into its fields, and give them BTF that Linux 6.1 refuses. */
struct {
    __u64 began_ns;
    __u64 offered, kept, bytes;
    __u64 least_weight;
    __u64 shift; /* a window ends with it */
} budget;

static __always_inline __u64 min_u64(__u64 a, __u64 b)
{
    return a < b ? a : b;
}

static __always_inline __u64 uncovered_before(const struct buffer_meter *meter, __u64 place)
{
    return meter->buffer_ends && place > meter->covered_to ? place - meter->covered_to : 0;
}

/* The JVM has just added the old buffer's contents to the thread's count. */
static __always_inline __u64 weigh_refill(struct buffer_meter *meter, __u64 thread, __u64 size,
                                          __u64 buffer_bytes)
{
    __u64 place = read_word(thread + settings.threads.allocated_bytes);
    __u64 uncovered = uncovered_before(meter, place);
    bool was_full = place + size + BUFFER_RESERVE_BYTES > meter->buffer_ends;
    __u64 covered = was_full ? min_u64(uncovered, meter->buffer_bytes) : 0;

    __sync_fetch_and_add(&state.samples.missed_bytes, uncovered - covered);
    *meter = (struct buffer_meter){place + size, place + buffer_bytes, buffer_bytes, buffer_bytes - size,
                                   meter->shift};
    return size + covered;
}

static __always_inline __u64 allocated_by(__u64 thread)
{
    return read_word(thread + settings.threads.allocated_bytes) +
           read_word(thread + settings.threads.buffer_top) -
           read_word(thread + settings.threads.buffer_start);
}

/* The whole shift stands for what was allocated in the rest before it. */
static __always_inline void skip_rest(struct buffer_meter *meter, __u64 thread)
{
    __u64 uncovered;

    if (meter->shift == state.shift.number)
        return;
    meter->shift = state.shift.number;
    uncovered = uncovered_before(meter, allocated_by(thread));
    meter->covered_to += uncovered - min_u64(uncovered, meter->buffer_bytes);
}

/* The thread keeps its buffer. An object larger than that is told of for certain, and leaves the rest to
 * others. */
static __always_inline __u64 weigh_outside(struct buffer_meter *meter, __u64 thread, __u64 size)
{
    __u64 start = read_word(thread + settings.threads.buffer_start);
    __u64 uncovered = uncovered_before(meter, allocated_by(thread) - size);
    __u64 covered = start && size < meter->usual_bytes ? min_u64(uncovered, meter->usual_bytes - size) : 0;

    if (meter->buffer_ends) {
        meter->covered_to += size + covered;
        meter->buffer_ends += size;
    }
    return size + covered;
}

/* A thread that never fills a buffer gives no sample but its first object. */
static __always_inline void count_last_buffer(struct buffer_meter *meter, __u64 thread)
{
    skip_rest(meter, thread);
    __sync_fetch_and_add(&state.samples.missed_bytes, uncovered_before(meter, allocated_by(thread)));
}

/* What is in proportion to time counts for the rest before a shift too. */
static __always_inline __u64 stretched(__u64 amount, __u64 now_ns)
{
    return now_ns < state.shift.ends_ns ? amount + amount * state.shift.stretch / STRETCH_PARTS : amount;
}

/* A window that overspends is closed early. Threads may race here: the result is only ever a probability. */
static __always_inline void review_budget(__u64 now_ns)
{
    __u64 elapsed_ns = stretched(now_ns - budget.began_ns, now_ns);
    __u64 allowed = elapsed_ns * state.guard.samples_per_s / NS_PER_S + 1;

    if (budget.shift == state.shift.number) {
        if (elapsed_ns < NS_PER_S / BUDGET_WINDOWS_PER_S &&
            budget.kept < 2ULL * state.guard.samples_per_s / BUDGET_WINDOWS_PER_S)
            return;
        budget.least_weight = budget.offered > allowed ? budget.bytes / allowed : 0;
    }
    budget.shift = state.shift.number;
    budget.began_ns = now_ns;
    budget.offered = budget.kept = budget.bytes = 0;
}

/* Keeps a light sample with a probability in proportion to its weight, and then makes up for the others.
 * Returns its new weight, or 0. */
static __always_inline __u64 ration_sample(__u64 weight, __u64 now_ns)
{
    __u64 least;

    if (!state.shift.is_resting) {
        review_budget(now_ns);
        __sync_fetch_and_add(&state.samples.covered_bytes, weight);
    }
    least = min_u64(budget.least_weight, (__u32)-1);
    budget.offered++;
    budget.bytes += weight;
    __sync_fetch_and_add(&state.samples.offered, 1);
    if (weight < least && (bpf_get_prandom_u32() * least >> 32) >= weight)
        return 0;
    budget.kept++;
    __sync_fetch_and_add(&state.samples.kept, 1);
    return weight < least ? least : weight;
}
