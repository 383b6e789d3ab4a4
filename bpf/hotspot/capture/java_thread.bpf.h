/* The current JavaThread. Where the probed function is not told it, it is the one whose stack we are on. */
#pragma once

#include "bpf/hotspot/capture/walker.bpf.h"

enum {
    THREAD_SEARCH_LIMIT = 1 << 17,
    SEARCH_AGAIN_AFTER_NS = 1000 * 1000 * 1000, /* a native thread may attach itself to the JVM */
};

struct seeker {
    struct walker *walker;
    struct thread_search *search;
    __u64 sp;
};

/* `thread` may be whatever a register held, so its size may be a pointer. */
static __always_inline bool owns_stack(__u64 thread, __u64 sp)
{
    __u64 size = thread ? read_word(thread + layout.threads.stack_size) : 0;

    return size && size <= (__u32)-1 && read_word(thread + layout.threads.stack_base) - sp < size;
}

/* Newest first: only a new thread has to search. */
static long try_next_thread(__u32 round, struct seeker *seeker)
{
    struct walker *walker = seeker->walker;
    struct thread_search *search = seeker->search;

    if (layout.threads.next) {
        walker->thread = read_word(search->at);
        search->at = walker->thread + layout.threads.next;
    } else {
        search->at -= WORD;
        walker->thread = read_word(search->at);
    }
    return !walker->thread || owns_stack(walker->thread, seeker->sp);
}

static __always_inline void search_threads(struct walker *walker, struct thread_search *search, __u64 sp)
{
    struct seeker seeker = {walker, search, sp};
    __u64 count = THREAD_SEARCH_LIMIT;

    search->at = layout.threads.list;
    if (!layout.threads.next) {
        __u64 list = read_word(layout.threads.list);

        count = jvm_uint(THIS_JVM, list + layout.threads.list_length, 4) % THREAD_SEARCH_LIMIT;
        search->at = read_word(list + layout.threads.list_threads) + count * WORD;
    }
    bpf_loop(count, try_next_thread, &seeker, 0);
}

/* Sets the walker's thread. False on a thread that runs no Java. */
static __always_inline bool find_java_thread(struct walker *walker, struct thread_search *search,
                                             const registers *regs)
{
    if (owns_stack(walker->thread, regs->sp))
        return true;
    /* Java code keeps it in a register, and a native function that it calls has it there on entry and at its
     * end. */
    walker->thread = java_thread_of(regs);
    if (owns_stack(walker->thread, regs->sp))
        return true;
    if (bpf_ktime_get_ns() >= search->again_ns) {
        search_threads(walker, search, regs->sp);
        if (owns_stack(walker->thread, regs->sp))
            return true;
        search->again_ns = bpf_ktime_get_ns() + SEARCH_AGAIN_AFTER_NS;
    }
    walker->thread = 0;
    return false;
}

static __always_inline bool is_in_native(__u64 thread)
{
    return jvm_uint(THIS_JVM, thread + layout.threads.state, 4) == layout.threads.state_in_native;
}

/* The JVM also opens and closes files for itself, on whatever thread is at hand. It starts threads and
 * defines classes for Java code, and copies strings and arrays for JNI, but not in a native method. One of
 * its own threads can pass for a JavaThread, but has no anchor on its stack. */
static __always_inline bool serves_java(__u64 thread, enum handle_space space, bool releases)
{
    return thread &&
           (space >= FIRST_SWEPT_SPACE || (space == SPACE_MALLOC && !releases) || is_in_native(thread)) &&
           owns_stack(thread, read_word(thread + layout.code.thread_anchor));
}

static __always_inline __u64 allocated_by(__u64 thread)
{
    return read_word(thread + layout.threads.allocated_bytes) +
           read_word(thread + layout.threads.buffer_top) - read_word(thread + layout.threads.buffer_start);
}
