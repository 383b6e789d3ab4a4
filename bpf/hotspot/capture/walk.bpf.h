/* Walks the current thread's stack into a stack record, and hashes it on the way. */
#pragma once

#include "bpf/hotspot/capture/chunks.bpf.h"

enum {
    /* Some steps yield no frame: calls from the JVM, deoptimised frames and chunks. */
    WALK_STEP_LIMIT = 2 * RAW_FRAME_LIMIT,
    NATIVE_FRAME_LIMIT = 16,
};

static __always_inline bool walk_goes_on(struct walker *walker, enum step step)
{
    if (step == STEP_END)
        walker->record.end = WALK_COMPLETE;
    else if (step == STEP_BROKEN)
        walker->record.end = WALK_BROKEN;
    return step == STEP_FRAME || step == STEP_NO_FRAME;
}

static __always_inline bool add_frame(struct walker *walker, struct raw_frame frame)
{
    __u64 depth = walker->record.depth;

    if (depth >= RAW_FRAME_LIMIT)
        return false;
    walker->record.frames[depth] = frame;
    walker->record.depth = depth + 1;
    walker->hash = mix(mix(walker->hash, frame.place), frame.facts.bits);
    return true;
}

static __always_inline enum raw_frame_kind kind_of_code(__u64 pc)
{
    return (union frame_facts){.bits = pc_facts(THIS_JVM, pc)}.kind;
}

/* JDK 8's C1 refills a buffer in a stub that has built no frame, and calls the DTrace stub from there. For an
 * instance it has pushed two registers. */
static __always_inline void step_past_refill_stub(struct walker *walker)
{
    const __u64 *words =
        kind_of_code(walker->at.pc) == RAW_STUB ? stack_words(walker, walker->at.sp, 3) : NULL;
    bool is_array = words && kind_of_code(words[0]) == RAW_COMPILED;

    if (words) {
        walker->at.pc = is_array ? words[0] : words[2];
        walker->at.sp += is_array ? WORD : 3 * WORD;
    }
}

static long walk_one_frame(__u32 round, struct walker **context)
{
    struct walker *walker = *context;
    struct raw_frame frame = {0};
    enum step step = step_frame_or_chunk(walker, &frame);

    if (step != STEP_FRAME)
        return !walk_goes_on(walker, step);
    if (settings.traces_allocations && walker->is_leaf && frame.facts.kind == RAW_STUB)
        step_past_refill_stub(walker);
    walker->is_leaf = false;
    if (walker->top_bcp) {
        frame.facts.bits = bytecode_facts(THIS_JVM, frame.place, walker->top_bcp) ?: frame.facts.bits;
        walker->top_bcp = 0;
    }
    return !add_frame(walker, frame);
}

static long walk_one_native_frame(__u32 round, struct walker **context)
{
    struct walker *walker = *context;

    if (!walker->at.pc || in_code_cache(THIS_JVM, walker->at.pc))
        return 1;
    add_frame(walker, (struct raw_frame){.place = walker->at.pc, .facts.kind = RAW_NATIVE});
    return !step_native(walker);
}

/* The probed function has not yet pushed anything. */
static __always_inline struct frame_cursor caller_of_probe(const registers *regs)
{
    return (struct frame_cursor){
        .sp = regs->sp + CALL_PUSHES_BYTES, .pc = return_address_of(regs), .fp = frame_pointer_of(regs)};
}

/* The caller has set the walker's thread, and its hash to whatever else tells this stack from others. A
 * `leaf` probe may be called straight from Java code, which then leaves no anchor. */
static __always_inline void walk_stack(struct walker *walker, const registers *regs, bool leaf)
{
    struct frame_cursor caller = {0};
    enum step step = STEP_NO_FRAME;

    walker->window_high = walker->chunk = walker->top_bcp = 0;
    walker->record.depth = 0;
    walker->record.end = WALK_UNFINISHED;
    walker->record.class_generation = state.class_generation;
    if (leaf || settings.native_frames)
        caller = caller_of_probe(regs);
    if (settings.native_frames) {
        /* One past its start, as if it were a return address like the others. */
        add_frame(walker, (struct raw_frame){.place = pc_of(regs) + 1, .facts.kind = RAW_NATIVE});
        walker->at = caller;
        bpf_loop(NATIVE_FRAME_LIMIT, walk_one_native_frame, &walker, 0);
    }
    walker->at = caller;
    walker->is_leaf = leaf && in_code_cache(THIS_JVM, caller.pc);
    if (walker->is_leaf)
        walker->at.sp += LEAF_CALL_PUSHES_BYTES;
    if (walker->skips_java)
        step = STEP_END;
    else if (!walker->is_leaf)
        step = step_to_anchor(walker, walker->thread + layout.code.thread_anchor);
    else if (in_interpreter(THIS_JVM, caller.pc))
        walker->top_bcp = bytecode_pointer_of(regs);
    if (walk_goes_on(walker, step))
        bpf_loop(WALK_STEP_LIMIT, walk_one_frame, &walker, 0);
    walker->hash = mix(walker->hash, walker->record.end);
}
