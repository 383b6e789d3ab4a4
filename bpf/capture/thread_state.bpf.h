/* What the probes keep for each thread. Per thread and not per CPU, as a probe can be preempted. */
#pragma once

#include "bpf/capture/thread_name.bpf.h"
#include "bpf/capture/walker.bpf.h"

/* Places count the bytes that the thread has allocated in its life. */
struct buffer_meter {
    __u64 covered_to;  /* what lies before has been given to samples, or counted as missed */
    __u64 buffer_ends; /* where its allocation buffer runs out */
    __u64 buffer_bytes;
    __u64 usual_bytes; /* without the object that the buffer was made for */
    __u64 shift;       /* the number of the one in which it was last read */
};

struct thread_state {
    struct walker walker;
    struct thread_name name;
    struct buffer_meter meter;
    __u64 search_at, search_again_ns;         /* for its JavaThread */
    __u64 allocating_at_sp, allocating_bytes; /* between the entry of Unsafe's allocator and its end */
    __u64 last_allocation;                    /* its address, mixed with the count of collections */
};

_Static_assert(sizeof(struct thread_state) <= 8000,
               "with its header, task storage must fit an 8 KB slab object");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread_state);
} thread_states SEC(".maps");

/* NULL if nothing is to be captured. */
static __always_inline struct thread_state *current_thread_state(void)
{
    struct thread_state *mine;

    if (!state.capturing)
        return NULL;
    mine = bpf_task_storage_get(&thread_states, bpf_get_current_task_btf(), NULL,
                                BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!mine)
        count_loss(KERNEL_LOSS_CAPTURE_FAILED);
    return mine;
}
