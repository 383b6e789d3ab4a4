/* The state of a stack walk in the kernel. */
#pragma once

#include "bpf/capture/walking.bpf.h"
#include "bpf/hotspot/capture/code_facts.bpf.h"

struct walker {
    jvm_handle jvm;
    struct frame_cursor at;
    __u64 thread;
    __u64 chunk, chunk_end; /* while the walk is on the heap */
    __u64 top_bcp;          /* of an interpreted frame that has not saved its own */
    bool is_leaf;           /* the frame at the cursor called the probe itself */
    bool skips_java;        /* this call was not made for Java code */
    __u64 hash;
    struct stack_window window;
    struct stack_record record;
};

#define stack_words(walker, address, count) window_words(&(walker)->window, address, count)
#include "bpf/hotspot/jvm/unwind.h"
