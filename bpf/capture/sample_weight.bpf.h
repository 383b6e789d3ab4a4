/* How many bytes a sample stands for, and whether it is worth a stack walk.
 *
 * The JVM tells of an object that did not fit in its thread's allocation buffer. That picks an object in
 * proportion to its size, so it may stand for the bytes that filled the buffer. But a thread's first object,
 * and its first after a collection took its buffer away, is told of whatever its size. That one stands for
 * itself alone. */
#pragma once

#include "bpf/capture/thread_state.bpf.h"

enum {
    NS_PER_S = 1000 * 1000 * 1000,
    RATION_WINDOWS_PER_S = 4,
};

/* Not static: clang would split it into its fields, and give them BTF that Linux 6.1 refuses. */
struct {
    __u64 began_ns;
    __u64 offered, kept, bytes;
    __u64 least_weight;
    __u64 shift; /* a window ends with it */
} ration;

static __always_inline __u64 uncovered_before(const struct buffer_meter *meter, __u64 place)
{
    return meter->covered_to && place > meter->covered_to ? place - meter->covered_to : 0;
}

/* `place` is where the new buffer begins. */
static __always_inline __u64 weigh_refill(struct buffer_meter *meter, __u64 place, __u64 size,
                                          __u64 buffer_bytes, bool was_full)
{
    __u64 uncovered = uncovered_before(meter, place);
    __u64 covered = was_full ? min_u64(uncovered, meter->buffer_bytes) : 0;

    __sync_fetch_and_add(&state.samples.missed_bytes, uncovered - covered);
    meter->covered_to = place + size;
    meter->buffer_ends = place + buffer_bytes;
    meter->buffer_bytes = buffer_bytes;
    meter->usual_bytes = buffer_bytes - size;
    return size + covered;
}

/* What the thread allocated in a rest is owed, but for the buffer that this sample may stand for. */
static __always_inline void skip_rest(struct buffer_meter *meter, __u64 thread, __u64 size)
{
    const struct meter *crew = meter_of(CREW_SAMPLES);
    __u64 skipped;

    if (meter->arrears.shift == crew->shift)
        return;
    skipped = uncovered_before(meter, allocated_by(thread) - size);
    skipped -= min_u64(skipped, meter->buffer_bytes);
    arrears_begin(&meter->arrears, crew, meter->covered_to, skipped);
    meter->covered_to += skipped;
}

/* The thread keeps its buffer. An object larger than that is told of for certain, and leaves the rest to
 * others. */
static __always_inline __u64 weigh_outside(struct buffer_meter *meter, __u64 thread, __u64 size,
                                           bool has_buffer)
{
    __u64 place = allocated_by(thread), uncovered = uncovered_before(meter, place - size);
    __u64 covered =
        has_buffer && size < meter->usual_bytes ? min_u64(uncovered, meter->usual_bytes - size) : 0;

    if (meter->buffer_ends) {
        meter->covered_to += size + covered;
        meter->buffer_ends += size;
    } else {
        meter->covered_to = place;
    }
    return size + covered;
}

/* A thread that never fills a buffer gives no sample but its first object. */
static __always_inline void count_last_buffer(struct buffer_meter *meter, __u64 thread)
{
    skip_rest(meter, thread, 0);
    __sync_fetch_and_add(&state.samples.missed_bytes, uncovered_before(meter, allocated_by(thread)));
}

/* A window that overspends is closed early. Threads may race here: the result is only ever a probability. */
static __always_inline void review_ration(__u64 now_ns)
{
    const struct meter *crew = meter_of(CREW_SAMPLES);
    __u64 elapsed_ns = stretched(crew, now_ns - min_u64(ration.began_ns, now_ns), now_ns);
    __u64 allowed = elapsed_ns / 1000 * state.budget.samples_per_s / (NS_PER_S / 1000) + 1;

    if (ration.shift == crew->shift) {
        if (elapsed_ns < NS_PER_S / RATION_WINDOWS_PER_S &&
            ration.kept < 2ULL * state.budget.samples_per_s / RATION_WINDOWS_PER_S)
            return;
        ration.least_weight = ration.offered > allowed ? ration.bytes / allowed : 0;
    }
    ration.shift = crew->shift;
    ration.began_ns = now_ns;
    ration.offered = ration.kept = ration.bytes = 0;
}

/* Keeps a light sample with a probability in proportion to its weight, and then makes up for the others.
 * Returns what it then stands for, with its share of the arrears, or 0. */
__noinline __u64 ration_sample(__u64 weight, __u64 arrears, __u64 now_ns)
{
    __u64 least;

    if (is_working(CREW_SAMPLES)) {
        review_ration(now_ns);
        __sync_fetch_and_add(&state.samples.covered_bytes, weight);
    }
    least = min_u64(ration.least_weight, (__u32)-1);
    ration.offered++;
    ration.bytes += weight;
    __sync_fetch_and_add(&state.samples.offered, 1);
    if (weight < least && (bpf_get_prandom_u32() * least >> 32) >= weight)
        return 0;
    ration.kept++;
    __sync_fetch_and_add(&state.samples.kept, 1);
    return weight < least ? least + arrears * STRETCH_PARTS / weight * least / STRETCH_PARTS
                          : weight + arrears;
}

/* The shift ends with the quota of either crew. */
static __always_inline __u64 share_of_arrears(struct buffer_meter *meter, __u64 weight, __u64 now_ns)
{
    const struct meter *crew = meter_of(CREW_SAMPLES);
    __u64 progress =
        max_u64(shift_progress(crew, now_ns), shift_progress(meter_of(CREW_LARGE_SAMPLES), now_ns));

    return arrears_pay(&meter->arrears, crew, progress, weight, meter->usual_bytes, now_ns);
}
