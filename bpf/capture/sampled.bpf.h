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

    entry.weight_words = min_u64(ration_sample(weight) / WORD, (__u32)-1);
    /* A Finalizer is only the JDK's note of an object that we follow exactly. */
    if (!entry.weight_words || klass == settings.finalizer_klass)
        return;
    class = class_facts(klass);
    if (class.has_finalizer)
        return;
    entry.stack_id = capture_stack(mine, regs, RAW_SAMPLED, klass, class);
    track_object(mine, &entry);
}

/* AllocTracer::send_allocation_in_new_tlab(klass, object, buffer bytes, object bytes, thread) */
SEC("uprobe.s")
int on_new_buffer(struct pt_regs *regs)
{
    struct thread_state *mine = current_thread_state();

    if (mine) {
        mine->walker.thread = regs->r8;
        capture_sample(mine, regs, regs->cx, weigh_refill(&mine->meter, regs->r8, regs->cx, regs->dx));
    }
    return 0;
}

/* AllocTracer::send_allocation_outside_tlab(klass, object, object bytes, thread) */
SEC("uprobe.s")
int on_outside_buffer(struct pt_regs *regs)
{
    struct thread_state *mine = current_thread_state();

    if (mine) {
        mine->walker.thread = regs->cx;
        capture_sample(mine, regs, regs->dx, weigh_outside(&mine->meter, regs->cx, regs->dx));
    }
    return 0;
}

/* JavaThread::exit */
SEC("uprobe.s")
int on_thread_exit(struct pt_regs *regs)
{
    struct thread_state *mine = bpf_task_storage_get(&thread_states, bpf_get_current_task_btf(), NULL, 0);

    if (mine && state.capturing)
        count_last_buffer(&mine->meter, regs->di);
    return 0;
}
