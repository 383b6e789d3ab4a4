/* What the probes keep for each thread. Per thread and not per CPU, as a probe can be preempted. */
#pragma once

#include "bpf/budget/arrears.bpf.h"
#include "bpf/capture/thread_name.bpf.h"

enum {
    NEW_THREAD_NS = 8000 /* for the kernel to set a thread up for probes, and to free this state */
};

/* Places count the bytes that the thread has allocated in its life. */
struct buffer_meter {
    __u64 covered_to;  /* what lies before has been given to samples, or counted as missed */
    __u64 buffer_ends; /* where its allocation buffer runs out */
    __u64 buffer_bytes;
    __u64 usual_bytes; /* without the object that the buffer was made for */
    __u64 collections; /* as it got the buffer, where nothing else tells that one took it away */
    struct arrears arrears;
};

/* How far a thread had come at a capture. */
struct waypoint {
    __u64 bytes;
    __s64 own_ns; /* the time, less a generous count of what the crew has spent */
};

/* A thread's pace in making objects or handles that we capture exactly. */
struct object_meter {
    struct waypoint from, to; /* the first and the latest capture of a run */
    __u32 captures;           /* in it */
    __u16 wait_ms;            /* from the start of this shift to its first capture */
    __u16 earlier_wait_ms;
    struct waypoint per_run; /* the length of the last whole one */
    struct waypoint rest;    /* that of the rest before this shift */
    __u64 owed_for_rest;
    struct arrears arrears;
};

/* Between the entry of an allocator and its end. */
struct request {
    __u64 sp, bytes;
    __u64 result_at; /* 0 if the block is returned */
};

/* Between the entry of a function and the result of its system call. */
struct entrance {
    __u64 sp, first, second, fourth;
};

struct thread_state {
    struct walker walker;
    struct thread_name name;
    struct buffer_meter meter;
    struct object_meter objects, handles[FIRST_ARMED_SPACE];
    struct thread_search search;
    struct request of_unsafe, of_malloc;
    struct entrance entrance;
    __u64 last_allocation; /* its address, mixed with the count of collections */
    __u32 releaser_id;     /* the stack of its first release, or 0 */
    bool is_paid_for;
};

_Static_assert(sizeof(struct thread_state) <= 8000,
               "with its header, task storage must fit an 8 KB slab object");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread_state);
} thread_states SEC(".maps");

/* NULL if nothing is to be captured. Older kernels take a per-CPU lock for task storage, and fail if a thread
 * was preempted with it, as under preempt=full: 6.1 on any call, and later ones on a thread's first. */
static __always_inline struct thread_state *current_thread_state(struct hit *hit)
{
    struct thread_state *mine;

    if (!state.capturing)
        return NULL;
    allow_for_unseen_unloading();
    mine = bpf_task_storage_get(&thread_states, bpf_get_current_task_btf(), NULL,
                                BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!mine)
        count_loss(KERNEL_LOSS_CAPTURE_FAILED);
    if (mine && !mine->is_paid_for) {
        mine->is_paid_for = true;
        hit->cookie.trap_ns += NEW_THREAD_NS;
    }
    return mine;
}
