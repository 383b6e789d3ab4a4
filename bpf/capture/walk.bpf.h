/* Walks the current thread's Java stack into a stack record, and hashes it on the way. */
#pragma once

#include "bpf/capture/code_cache.bpf.h"

enum {
    /* One read brings a dozen frames or more. */
    STACK_WINDOW_WORDS = 128,
    /* Steps that yield no frame: calls from the JVM, and deoptimised frames. */
    WALK_STEP_LIMIT = 2 * RAW_FRAME_LIMIT,
};

struct walker {
    jvm_handle jvm;
    struct frame_cursor at;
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

#include "bpf/jvm/unwind.h"

static __always_inline bool walk_goes_on(struct walker *walker, enum step step)
{
    if (step == STEP_END)
        walker->record.end = WALK_COMPLETE;
    else if (step == STEP_BROKEN)
        walker->record.end = WALK_BROKEN;
    return step == STEP_FRAME || step == STEP_NO_FRAME;
}

static long walk_one_frame(__u32 round, struct walker **context)
{
    struct walker *walker = *context;
    struct raw_frame frame = {0};
    enum step step = step_frame(walker, &frame);
    __u64 depth = walker->record.depth;

    if (step != STEP_FRAME)
        return !walk_goes_on(walker, step);
    if (depth >= RAW_FRAME_LIMIT)
        return 1;
    walker->record.frames[depth] = frame;
    walker->record.depth = depth + 1;
    walker->hash = mix(mix(walker->hash, frame.place), frame.facts.bits);
    return 0;
}

/* `seed` stands for whatever else tells this stack from others. */
static __always_inline void walk_stack(struct walker *walker, __u64 thread, __u64 seed)
{
    walker->hash = seed;
    walker->window_high = 0;
    walker->record.depth = 0;
    walker->record.end = WALK_UNFINISHED;
    walker->record.class_generation = state.class_generation;
    if (walk_goes_on(walker, step_to_anchor(walker, thread + settings.code.thread_anchor)))
        bpf_loop(WALK_STEP_LIMIT, walk_one_frame, &walker, 0);
    walker->hash = mix(walker->hash, walker->record.end);
}
