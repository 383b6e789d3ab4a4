/* The `usdt` source. The probe hotspot:object__alloc has no address, but the function that holds it does, and
 * one trap is half the cost of two. The thread is in Java code or in the JVM, so no pause can begin. */
#pragma once

#include "bpf/capture/object_weight.bpf.h"
#include "bpf/hotspot/capture/constructors.bpf.h"

static __always_inline __u64 object_words(__u64 object, __s32 layout_helper)
{
    __u64 alignment = 1ULL << layout.objects.alignment_shift, bytes;

    if (layout_helper > 0)
        return layout_helper / WORD;
    bytes =
        (layout_helper >> LAYOUT_HEADER_SIZE_SHIFT & LAYOUT_FIELD_MASK) +
        (jvm_uint(THIS_JVM, object + layout.objects.array_length, 4) << (layout_helper & LAYOUT_FIELD_MASK));
    return ((bytes + alignment - 1) & -alignment) / WORD;
}

/* `thread` is 0 if the JVM did not pass it. */
static __always_inline void capture_allocation(const registers *regs, __u64 thread, __u64 object,
                                               struct hit *hit)
{
    __u64 klass = read_klass(object);
    union class_facts class = class_facts(klass);
    struct thread_state *mine = is_chosen(klass, class) ? current_thread_state(hit) : NULL;
    struct entry entry = {.address = object};
    struct constructions *constructions;

    /* One of the probed functions may call another. */
    if (!mine || klass == layout.finalizer_klass || mine->last_allocation == mix(object, state.collections))
        return;
    mine->last_allocation = mix(object, state.collections);
    if (!class.shape) {
        count_loss(KERNEL_LOSS_CAPTURE_FAILED);
        return;
    }
    if (!class.has_finalizer && is_working(CREW_OBJECTS)) {
        if (thread)
            mine->walker.thread = thread;
        else
            find_java_thread(&mine->walker, &mine->search, regs);
        entry.size_words = object_words(object, class.shape);
        entry.weight_words = weigh_object(mine, entry.size_words, hit->time_ns);
        entry.stack_id = capture_stack(mine, regs, RAW_USDT, klass, class);
        track_object(mine, &entry, hit->time_ns);
    }
    constructions = current_constructions();
    if (constructions && class.shape > 0)
        begin_construction(constructions,
                           (struct construction){klass, 0, entry.stack_id, !class.has_finalizer});
}

/* SharedRuntime::dtrace_object_alloc(thread, object, ...) */
PROBE(on_allocation)
{
    capture_allocation(regs, argument(regs, 0), argument(regs, 1), hit);
}

/* SharedRuntime::dtrace_object_alloc(object, ...) */
PROBE(on_allocation_without_thread)
{
    capture_allocation(regs, 0, argument(regs, 0), hit);
}
