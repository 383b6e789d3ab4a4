/* The `sampled` source: the objects for which a thread gets a new buffer, and those that go outside one. */
#pragma once

#include "bpf/capture/capture.bpf.h"
#include "bpf/capture/sample_weight.bpf.h"

enum {
    REQUEST_IS_TENURED = 0x2
};

/* 0 unless the object is the first of its buffer. */
static __always_inline __u64 new_buffer_bytes(__u64 thread, __u64 object)
{
    struct buffer buffer = read_buffer(thread, false);

    if (buffer.start != object)
        buffer = read_buffer(thread, true);
    return buffer.start == object ? buffer.end - buffer.start : 0;
}

/* Returns the sample's own weight, or 0 if it is none: the JVM also comes this way for its own objects, while
 * the buffer has room. What it asks for in the old generation was never meant for a buffer. A collection
 * takes every buffer away, but the thread that began it, and is still holding the others, had filled its own.
 */
static __noinline __u64 weigh_sample(struct buffer_meter *meter, __u64 thread, __u64 object, __u64 request)
{
    __u64 size = read_word(request + layout.at.request_bytes),
          buffer_bytes = new_buffer_bytes(thread, object);
    bool is_outside = !jvm_uint(THIS_JVM, request + layout.at.request_is_in_buffer, 1);
    bool was_full =
        meter->buffer_ends && (meter->collections == state.collections || state.program_clock & 1);

    if (!is_outside && !buffer_bytes)
        return 0;
    skip_rest(meter, thread, size);
    if (is_outside)
        return weigh_outside(meter, thread, size,
                             was_full &&
                                 !(read_word(request + layout.at.request_flags) & REQUEST_IS_TENURED));
    meter->collections = state.collections;
    return weigh_refill(meter, allocated_by(thread) - size, size, buffer_bytes, was_full);
}

/* A quick helper of compiled code allocates with no frame. Whatever may collect has made one. */
static __always_inline void find_sample_start(struct walker *walker, __u64 environment)
{
    start_at_record(THIS_JVM, walker->thread, &walker->at);
    walker->has_start = walker->at.pc;
    if (jvm_uint(THIS_JVM, environment + layout.at.environment_cannot_collect, 1) &&
        is_in_helper(THIS_JVM, read_word(c_stack_of(THIS_JVM, &walker->at) - WORD))) {
        start_under_helper(THIS_JVM, walker->thread, &walker->at);
        walker->has_start = true;
    }
}

/* GC_ObjectModelDelegate::initializeAllocation(this, environment, object, allocation) */
PROBE(on_sample)
{
    struct thread_state *mine = is_working(CREW_SAMPLES) ? current_thread_state(hit) : NULL;
    __u64 environment = argument(regs, 1), allocation = argument(regs, 3);
    __u64 request = allocation + layout.at.allocation_request, weight, klass;
    struct entry entry = {.address = argument(regs, 2)};
    union class_facts class;

    if (!mine)
        return;
    mine->walker.thread =
        read_word(read_word(environment + layout.at.environment_thread) + layout.at.omr_thread_owner);
    weight = weigh_sample(&mine->meter, mine->walker.thread, entry.address, request);
    if (!weight)
        return;
    weight = ration_sample(weight, share_of_arrears(&mine->meter, weight, hit->time_ns), hit->time_ns);
    entry.size_words = min_u64(read_word(request + layout.at.request_bytes) / WORD, (__u32)-1);
    entry.weight_words = min_u64(weight / WORD, (__u32)-1);
    klass = read_word(allocation + layout.at.allocation_class);
    class = class_facts(klass);
    if (!entry.weight_words || class.has_finalizer)
        return;
    find_sample_start(&mine->walker, environment);
    entry.stack_id = capture_stack(mine, regs, RAW_SAMPLED, klass, class);
    track_object(mine, &entry, hit->time_ns);
}

/* deallocateVMThread(thread), which another thread may call too. */
PROBE(on_thread_exit)
{
    struct thread_state *mine = bpf_task_storage_get(&thread_states, bpf_get_current_task_btf(), NULL, 0);

    if (mine && mine->walker.thread == argument(regs, 0) && state.capturing && is_working(CREW_SAMPLES))
        count_last_buffer(&mine->meter, mine->walker.thread);
}
