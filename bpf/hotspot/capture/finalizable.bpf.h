/* The `finalizable` source. It sees every object with a finalize() method, so the other sources leave those
 * to it. */
#pragma once

#include "bpf/capture/object_weight.bpf.h"
#include "bpf/hotspot/capture/constructors.bpf.h"

/* InstanceKlass::register_finalizer(object, thread). The thread is inside the JVM, so no pause can begin. */
PROBE(on_finalizable)
{
    struct entry entry = {.address = argument(regs, 0), .flags = ENTRY_FINALIZABLE};
    struct thread_state *mine = is_working(CREW_OBJECTS) ? current_thread_state(hit) : NULL;
    union class_facts class;
    __u64 klass;

    if (!is_working(CREW_OBJECTS))
        count_loss(KERNEL_LOSS_CPU_GUARD);
    if (!mine)
        return;
    klass = read_klass(entry.address);
    class = class_facts(klass);
    if (class.shape <= 0) {
        count_loss(KERNEL_LOSS_CAPTURE_FAILED);
        return;
    }
    mine->walker.thread = argument(regs, 1);
    entry.size_words = class.shape / WORD;
    entry.weight_words = weigh_object(mine, entry.size_words, hit->time_ns);
    entry.stack_id = capture_stack(mine, regs, RAW_FINALIZABLE, klass, class);
    hit->is_free = !meter_of(CREW_OBJECTS)->shift && welcome_object(entry.stack_id);
    count_finalizable_construction(entry.stack_id);
    track_object(mine, &entry, hit->time_ns);
}
