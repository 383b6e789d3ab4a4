/* The state of a stack walk in the kernel, and its window on the stack. */
#pragma once

#include "bpf/hotspot/capture/code_cache.bpf.h"

/* One read brings a dozen frames or more. */
enum {
    STACK_WINDOW_WORDS = 80
};

struct walker {
    jvm_handle jvm;
    struct frame_cursor at;
    __u64 thread;
    __u64 chunk, chunk_end; /* while the walk is on the heap */
    __u64 top_bcp;          /* of an interpreted frame that has not saved its own */
    bool is_leaf;           /* the frame at the cursor called the probe itself */
    bool skips_java;        /* this call was not made for Java code */
    __u64 hash;
    __u64 window_low, window_high;
    __u64 window[STACK_WINDOW_WORDS];
    struct stack_record record;
};

static __always_inline const __u64 *stack_words(struct walker *walker, __u64 address, __u32 count)
{
    __u64 index = (address - walker->window_low) / WORD;

    if (index <= STACK_WINDOW_WORDS - count && address + count * WORD <= walker->window_high) {
        barrier_var(index);
        return index <= STACK_WINDOW_WORDS - count ? &walker->window[index] : NULL;
    }
    walker->window_low = address;
    walker->window_high = address + sizeof(walker->window);
    if (jvm_read(THIS_JVM, address, walker->window, sizeof(walker->window)))
        return walker->window;
    /* The stack ends within the window. */
    walker->window_high = 0;
    return jvm_read(THIS_JVM, address, walker->window, count * WORD) ? walker->window : NULL;
}

#include "bpf/hotspot/jvm/unwind.h"
