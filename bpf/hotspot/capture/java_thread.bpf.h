/* Finds the current JavaThread where the probed function is not told it: it is the one whose stack we are on.
 */
#pragma once

#include "bpf/hotspot/capture/thread_state.bpf.h"

enum {
    THREAD_SEARCH_LIMIT = 1 << 17,
    SEARCH_AGAIN_AFTER_NS = 1000 * 1000 * 1000, /* a native thread may attach itself to the JVM */
};

struct thread_search {
    struct thread_state *mine;
    __u64 sp;
};

/* `thread` may be whatever a register held, so its size may be a pointer. */
static __always_inline bool owns_stack(__u64 thread, __u64 sp)
{
    __u64 size = thread ? read_word(thread + layout.threads.stack_size) : 0;

    return size && size <= (__u32)-1 && read_word(thread + layout.threads.stack_base) - sp < size;
}

/* Newest first: only a new thread has to search. */
static long try_next_thread(__u32 round, struct thread_search *search)
{
    struct thread_state *mine = search->mine;

    if (layout.threads.next) {
        mine->walker.thread = read_word(mine->search_at);
        mine->search_at = mine->walker.thread + layout.threads.next;
    } else {
        mine->search_at -= WORD;
        mine->walker.thread = read_word(mine->search_at);
    }
    return !mine->walker.thread || owns_stack(mine->walker.thread, search->sp);
}

static __always_inline void search_threads(struct thread_state *mine, __u64 sp)
{
    struct thread_search search = {mine, sp};
    __u64 count = THREAD_SEARCH_LIMIT;

    mine->search_at = layout.threads.list;
    if (!layout.threads.next) {
        __u64 list = read_word(layout.threads.list);

        count = jvm_uint(THIS_JVM, list + layout.threads.list_length, 4) % THREAD_SEARCH_LIMIT;
        mine->search_at = read_word(list + layout.threads.list_threads) + count * WORD;
    }
    bpf_loop(count, try_next_thread, &search, 0);
}

/* Sets the walker's thread. False on a thread that runs no Java. */
static __always_inline bool find_java_thread(struct thread_state *mine, const registers *regs)
{
    if (owns_stack(mine->walker.thread, regs->sp))
        return true;
    /* Java code keeps it in a register, and a native function that it calls has it there on entry and at its
     * end. */
    mine->walker.thread = java_thread_of(regs);
    if (owns_stack(mine->walker.thread, regs->sp))
        return true;
    if (bpf_ktime_get_ns() >= mine->search_again_ns) {
        search_threads(mine, regs->sp);
        if (owns_stack(mine->walker.thread, regs->sp))
            return true;
        mine->search_again_ns = bpf_ktime_get_ns() + SEARCH_AGAIN_AFTER_NS;
    }
    mine->walker.thread = 0;
    return false;
}
