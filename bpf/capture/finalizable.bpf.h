/* The `finalizable` source. It sees every object with a finalize() method, so the other sources leave those
 * to it. */
#pragma once

#include "bpf/capture/constructors.bpf.h"

/* InstanceKlass::register_finalizer(object, thread). The thread is inside the JVM, so no pause can begin. */
SEC("uprobe.s")
int on_finalizable(struct pt_regs *regs)
{
    struct entry entry = {.address = regs->di, .flags = ENTRY_FINALIZABLE};
    struct thread_state *mine = current_thread_state();
    union class_facts class;
    __u64 klass, began_ns;

    if (!mine || !guard_admits(&entry))
        return 0;
    began_ns = bpf_ktime_get_ns();
    klass = read_klass(entry.address);
    class = class_facts(klass);
    if (class.layout_helper <= 0) {
        count_loss(KERNEL_LOSS_CAPTURE_FAILED);
        return 0;
    }
    mine->walker.thread = regs->si;
    entry.size_words = entry.weight_words = class.layout_helper / WORD;
    entry.stack_id = capture_stack(mine, regs, RAW_FINALIZABLE, klass, class);
    count_finalizable_construction(entry.stack_id);
    track_object(mine, &entry);
    charge_capture(began_ns);
    return 0;
}
