/* The current J9VMThread. Where the probed function is not told it, it is the one with our thread's id. */
#pragma once

#include "bpf/openj9/capture/walk.bpf.h"

#include <bpf/bpf_core_read.h>

enum {
    THREAD_SEARCH_LIMIT = 1 << 17,
    SEARCH_AGAIN_AFTER_NS = 1000 * 1000 * 1000, /* a native thread may attach itself to the JVM */
    PID_NAMESPACE_DEPTH_LIMIT = 32,
};

struct seeker {
    struct walker *walker;
    __u64 first, id;
};

/* In the JVM's own pid namespace. Linux 6.1 allows this arithmetic only on a pointer that was copied. */
static __always_inline __u64 own_thread_id(void)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u64 ids = (__u64)pid + bpf_core_field_offset(struct pid, numbers);
    __u32 id = 0;

    bpf_probe_read_kernel(&id, sizeof(id),
                          (const void *)(ids +
                                         (__u64)(BPF_CORE_READ(pid, level) % PID_NAMESPACE_DEPTH_LIMIT) *
                                             bpf_core_type_size(struct upid) +
                                         bpf_core_field_offset(struct upid, nr)));
    return id;
}

static __always_inline bool has_id(__u64 thread, __u64 id)
{
    return thread && read_word(read_word(thread + layout.at.thread_os) + layout.at.os_thread_id) == id;
}

/* Newest first: only a new thread has to search. */
static long try_next_thread(__u32 round, struct seeker *seeker)
{
    __u64 thread = read_word(seeker->walker->thread + layout.at.thread_previous);

    seeker->walker->thread = thread;
    return !thread || thread == seeker->first || has_id(thread, seeker->id);
}

/* Sets the walker's thread. False on a thread that runs no Java. */
static __always_inline bool find_java_thread(struct walker *walker, struct thread_search *search,
                                             const registers *regs)
{
    struct seeker seeker = {walker, 0, own_thread_id()};

    if (has_id(walker->thread, seeker.id))
        return true;
    if (bpf_ktime_get_ns() >= search->again_ns) {
        walker->thread = seeker.first = read_word(layout.vm + layout.at.vm_main_thread);
        bpf_loop(THREAD_SEARCH_LIMIT, try_next_thread, &seeker, 0);
        if (has_id(walker->thread, seeker.id))
            return true;
        search->again_ns = bpf_ktime_get_ns() + SEARCH_AGAIN_AFTER_NS;
    }
    walker->thread = 0;
    return false;
}

static __always_inline bool is_in_native(__u64 thread)
{
    return read_word(thread + layout.at.thread_in_native);
}

/* Its record of its top frame is true in native code, and wherever the JVM may have to collect: as it makes
 * threads and classes, and in Unsafe. The JVM's own threads have no Java frames, and so no entry. */
static __always_inline bool serves_java(__u64 thread, enum handle_space space, bool releases)
{
    return thread && (space >= FIRST_SWEPT_SPACE || space == SPACE_MEMORY || is_in_native(thread)) &&
           read_word(thread + layout.at.thread_entry);
}

struct buffer {
    __u64 start, next, end;
};

/* A thread has one buffer of cleared memory and one of dirty. A sampling hook may pull the end forward. */
static __always_inline struct buffer read_buffer(__u64 thread, bool is_dirty)
{
    __u64 buffer = thread + (is_dirty ? layout.at.thread_dirty_buffer : layout.at.thread_buffer);

    return (struct buffer){
        read_word(buffer + layout.at.buffer_start),
        read_word(thread + (is_dirty ? layout.at.thread_dirty_buffer_next : layout.at.thread_buffer_next)),
        read_word(buffer + layout.at.buffer_true_end)
            ?: read_word(thread +
                         (is_dirty ? layout.at.thread_dirty_buffer_end : layout.at.thread_buffer_end))};
}

/* The JVM counts a buffer as it hands it out. What a collection took away unused stays counted. */
__noinline __u64 allocated_by(__u64 thread)
{
    __u64 counts =
        read_word(read_word(thread + layout.at.thread_environment) + layout.at.environment_allocator) +
        layout.at.allocator_counts;
    struct buffer clear = read_buffer(thread, false), dirty = read_buffer(thread, true);

    if (!layout.at.environment_allocator)
        return 0;
    return read_word(counts + layout.at.counts_earlier) + read_word(counts + layout.at.counts_fresh) +
           read_word(counts + layout.at.counts_reused) - read_word(counts + layout.at.counts_discarded) +
           read_word(counts + layout.at.counts_outside) - (clear.end - clear.next) - (dirty.end - dirty.next);
}
