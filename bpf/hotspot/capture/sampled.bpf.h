/* The `sampled` source: the objects with which a thread leaves the fast path of allocation. */
#pragma once

#include "bpf/capture/capture.bpf.h"
#include "bpf/capture/sample_weight.bpf.h"

enum {
    BUFFER_RESERVE_BYTES = 768 /* the end of a buffer is kept free for prefetching */
};

/* The JVM has just added the old buffer's contents to the thread's count. */
static __always_inline __u64 weigh_new_buffer(struct buffer_meter *meter, __u64 thread, __u64 size,
                                              __u64 buffer_bytes)
{
    __u64 place = read_word(thread + layout.threads.allocated_bytes);

    return weigh_refill(meter, place, size, buffer_bytes,
                        meter->buffer_ends && place + size + BUFFER_RESERVE_BYTES > meter->buffer_ends);
}

static __always_inline void capture_sample(struct thread_state *mine, const registers *regs, __u64 size,
                                           __u64 weight, __u64 now_ns)
{
    struct entry entry = {.address = argument(regs, 1), .size_words = min_u64(size / WORD, (__u32)-1)};
    __u64 klass = argument(regs, 0);
    union class_facts class;

    entry.weight_words = min_u64(weight / WORD, (__u32)-1);
    /* A Finalizer is only the JDK's note of an object that we follow exactly. */
    if (!entry.weight_words || klass == layout.finalizer_klass)
        return;
    class = class_facts(klass);
    if (class.has_finalizer)
        return;
    entry.stack_id = capture_stack(mine, regs, RAW_SAMPLED, klass, class);
    track_object(mine, &entry, now_ns);
}

/* AllocTracer::send_allocation_in_new_tlab(klass, object, buffer bytes, object bytes, thread)
 * AllocTracer::send_allocation_outside_tlab(klass, object, object bytes, thread)
 *
 * While the second is on, an object that is larger than a buffer is seen for certain, and stands only for
 * itself. */
PROBE(on_sample)
{
    struct thread_state *mine = is_working(CREW_LARGE_SAMPLES) ? current_thread_state(hit) : NULL;
    bool is_outside = hit->cookie.crew == CREW_LARGE_SAMPLES, is_certain;
    __u64 third = argument(regs, 2), fourth = argument(regs, 3), fifth = argument(regs, 4);
    __u64 size = is_outside ? third : fourth, thread = is_outside ? fourth : fifth;
    __u64 weight, arrears;

    if (!mine)
        return;
    is_certain = is_outside && size >= mine->meter.usual_bytes &&
                 !is_making_up(meter_of(CREW_LARGE_SAMPLES), hit->time_ns);
    if (!is_working(CREW_SAMPLES) && !is_certain)
        return;
    mine->walker.thread = thread;
    skip_rest(&mine->meter, thread, size);
    weight = is_outside
                 ? weigh_outside(&mine->meter, thread, size, read_word(thread + layout.threads.buffer_start))
                 : weigh_new_buffer(&mine->meter, thread, size, third);
    arrears = is_certain ? 0 : share_of_arrears(&mine->meter, weight, hit->time_ns);
    capture_sample(mine, regs, size, ration_sample(weight, arrears, hit->time_ns), hit->time_ns);
}

/* JavaThread::exit */
PROBE(on_thread_exit)
{
    struct thread_state *mine = bpf_task_storage_get(&thread_states, bpf_get_current_task_btf(), NULL, 0);

    if (mine && mine->walker.thread && state.capturing && is_working(CREW_SAMPLES))
        count_last_buffer(&mine->meter, mine->walker.thread);
}
