/* The `finalizable` source. */
#pragma once

#include "bpf/capture/capture.bpf.h"

/* InstanceKlass::register_finalizer(object, thread). The thread is inside the JVM, so no pause can begin. */
SEC("uprobe.s")
int on_finalizable(struct pt_regs *regs)
{
    struct entry entry = {.address = regs->di};
    struct thread_state *mine;
    union class_facts class;
    __u64 klass;

    if (!state.capturing)
        return 0;
    mine = current_thread_state();
    klass = read_klass(entry.address);
    class = class_facts(klass);
    if (!mine || class.layout_helper <= 0) {
        count_loss(KERNEL_LOSS_CAPTURE_FAILED);
        return 0;
    }
    entry.size_words = class.layout_helper / WORD;
    capture_object(mine, regs->si, klass, class.fingerprint, &entry);
    return 0;
}
