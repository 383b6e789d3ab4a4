/* Walks the current thread's stack into a stack record, and hashes it on the way. */
#pragma once

#include "bpf/capture/walking.bpf.h"
#include "bpf/openj9/globals.bpf.h"
#include "bpf/openj9/jvm/cursor.h"

struct walker {
    jvm_handle jvm;
    struct frame_cursor at;
    __u64 thread;
    bool has_start;  /* the probe has set the cursor; it is broken if its pc is 0 */
    bool skips_java; /* this call was not made for Java code */
    __u64 hash;
    struct stack_window window;
    struct stack_record record;
};

#define stack_words(walker, address, count) window_words(&(walker)->window, address, count)
#define method_facts_of(walker, method) known_method(method)
#define bytecode_at(walker, method, pc) known_bytecode(method, pc)
#define pc_facts(walker, pc) known_pc(pc)
#include "bpf/openj9/jvm/unwind.h"

static long walk_one_frame(__u32 round, struct walker **context)
{
    struct walker *walker = *context;
    struct raw_frame frame = {0};
    enum step step = step_frame(walker, &frame);

    if (step != STEP_FRAME)
        return !walk_goes_on(&walker->record, step);
    return !add_frame(&walker->record, &walker->hash, frame);
}

/* The caller has set the walker's thread, and its hash to whatever else tells this stack from others. The
 * JVM's C++ keeps no frame pointers, so the probed function is the only native frame. */
static __always_inline void walk_stack(struct walker *walker, const registers *regs, bool leaf)
{
    walker->window.high = 0;
    walker->record.depth = 0;
    walker->record.end = WALK_UNFINISHED;
    walker->record.class_generation = state.class_generation;
    if (settings.native_frames)
        add_frame(&walker->record, &walker->hash,
                  (struct raw_frame){.place = pc_of(regs) + 1, .facts.kind = RAW_NATIVE});
    if (!walker->has_start && !walker->skips_java)
        start_at_record(THIS_JVM, walker->thread, &walker->at);
    if (walker->skips_java)
        walker->record.end = WALK_COMPLETE;
    else if (walker->has_start && !walker->at.pc)
        walker->record.end = WALK_BROKEN;
    else
        bpf_loop(WALK_STEP_LIMIT, walk_one_frame, &walker, 0);
    walker->has_start = false;
    walker->hash = mix(walker->hash, walker->record.end);
}
