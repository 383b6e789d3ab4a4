/* What every runtime needs to read the current thread: a window on its stack, and the record of a walk. */
#pragma once

#include "bpf/globals.bpf.h"

enum {
    STACK_WINDOW_WORDS = 80,               /* one read brings a dozen frames or more */
    WALK_STEP_LIMIT = 2 * RAW_FRAME_LIMIT, /* some steps yield no frame */
};

/* Of a java.lang.String. */
struct characters {
    __u64 address, bytes; /* the first is 0 if they are unreadable */
    __u64 is_utf16;
};

/* Of a thread's search for itself among the runtime's. */
struct thread_search {
    __u64 at, again_ns;
};

struct stack_window {
    __u64 low, high;
    __u64 words[STACK_WINDOW_WORDS];
};

static __always_inline const __u64 *window_words(struct stack_window *window, __u64 address, __u32 count)
{
    __u64 index = (address - window->low) / WORD;

    if (index <= STACK_WINDOW_WORDS - count && address + count * WORD <= window->high) {
        barrier_var(index);
        return index <= STACK_WINDOW_WORDS - count ? &window->words[index] : NULL;
    }
    window->low = address;
    window->high = address + sizeof(window->words);
    if (jvm_read(THIS_JVM, address, window->words, sizeof(window->words)))
        return window->words;
    /* The stack ends within the window. */
    window->high = 0;
    return jvm_read(THIS_JVM, address, window->words, count * WORD) ? window->words : NULL;
}

static __always_inline bool walk_goes_on(struct stack_record *record, enum step step)
{
    if (step == STEP_END)
        record->end = WALK_COMPLETE;
    else if (step == STEP_BROKEN)
        record->end = WALK_BROKEN;
    return step == STEP_FRAME || step == STEP_NO_FRAME;
}

static __always_inline bool add_frame(struct stack_record *record, __u64 *hash, struct raw_frame frame)
{
    __u64 depth = record->depth;

    if (depth >= RAW_FRAME_LIMIT)
        return false;
    record->frames[depth] = frame;
    record->depth = depth + 1;
    *hash = mix(mix(*hash, frame.place), frame.facts.bits);
    return true;
}
