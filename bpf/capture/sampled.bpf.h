/* The `sampled` source: the objects with which a thread leaves the fast path of allocation. */
#pragma once

#include "bpf/capture/capture.bpf.h"
#include "bpf/capture/sample_weight.bpf.h"

static __always_inline void capture_sample(struct thread_state *mine, const struct pt_regs *regs, __u64 size,
                                           __u64 weight)
{
    struct entry entry = {.address = regs->si, .size_words = min_u64(size / WORD, (__u32)-1)};
    __u64 klass = regs->di;
    union class_facts class;

    entry.weight_words = min_u64(weight / WORD, (__u32)-1);
    /* A Finalizer is only the JDK's note of an object that we follow exactly. */
    if (!entry.weight_words || klass == settings.finalizer_klass)
        return;
    class = class_facts(klass);
    if (class.has_finalizer)
        return;
    entry.stack_id = capture_stack(mine, regs, RAW_SAMPLED, klass, class);
    track_object(mine, &entry);
}

/* AllocTracer::send_allocation_in_new_tlab(klass, object, buffer bytes, object bytes, thread)
 * AllocTracer::send_allocation_outside_tlab(klass, object, object bytes, thread) */
SEC("uprobe.s")
int on_sample(struct pt_regs *regs)
{
    struct thread_state *mine = current_thread_state();
    bool is_outside = bpf_get_attach_cookie(regs) == SAMPLE_OUTSIDE_BUFFER;
    __u64 third = regs->dx, fourth = regs->cx, fifth = regs->r8;
    __u64 size = is_outside ? third : fourth, thread = is_outside ? fourth : fifth;
    __u64 weight, now_ns;
    bool is_spared;

    if (!mine)
        return 0;
    is_spared = is_outside && state.shift.spares_large && size >= mine->meter.usual_bytes;
    if (state.shift.is_resting && !is_spared)
        return 0;
    if (is_outside)
        __sync_fetch_and_add(&state.samples.offered_outside, 1);
    mine->walker.thread = thread;
    skip_rest(&mine->meter, thread);
    weight = is_outside ? weigh_outside(&mine->meter, thread, size)
                        : weigh_refill(&mine->meter, thread, size, third);
    now_ns = bpf_ktime_get_ns();
    weight = ration_sample(weight, now_ns);
    capture_sample(mine, regs, size, is_spared ? weight : stretched(weight, now_ns));
    return 0;
}

/* JavaThread::exit */
SEC("uprobe.s")
int on_thread_exit(struct pt_regs *regs)
{
    struct thread_state *mine = bpf_task_storage_get(&thread_states, bpf_get_current_task_btf(), NULL, 0);

    if (mine && state.capturing && !state.shift.is_resting)
        count_last_buffer(&mine->meter, regs->di);
    return 0;
}
