/* Walks the current thread's stack into a stack record, and hashes it on the way. */
#pragma once

#include "bpf/hotspot/capture/chunks.bpf.h"

enum {
    NATIVE_FRAME_LIMIT = 16,
};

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
        return !walk_goes_on(&walker->record, step);
    if (settings.traces_allocations && walker->is_leaf && frame.facts.kind == RAW_STUB)
        step_past_refill_stub(walker);
    walker->is_leaf = false;
    if (walker->top_bcp) {
        frame.facts.bits = bytecode_facts(THIS_JVM, frame.place, walker->top_bcp) ?: frame.facts.bits;
        walker->top_bcp = 0;
    }
    return !add_frame(&walker->record, &walker->hash, frame);
}

static long walk_one_native_frame(__u32 round, struct walker **context)
{
    struct walker *walker = *context;

    if (!walker->at.pc || in_code_cache(THIS_JVM, walker->at.pc))
        return 1;
    add_frame(&walker->record, &walker->hash,
              (struct raw_frame){.place = walker->at.pc, .facts.kind = RAW_NATIVE});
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

    walker->window.high = walker->chunk = walker->top_bcp = 0;
    walker->record.depth = 0;
    walker->record.end = WALK_UNFINISHED;
    walker->record.class_generation = state.class_generation;
    if (leaf || settings.native_frames)
        caller = caller_of_probe(regs);
    if (settings.native_frames) {
        /* One past its start, as if it were a return address like the others. */
        add_frame(&walker->record, &walker->hash,
                  (struct raw_frame){.place = pc_of(regs) + 1, .facts.kind = RAW_NATIVE});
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
    if (walk_goes_on(&walker->record, step))
        bpf_loop(WALK_STEP_LIMIT, walk_one_frame, &walker, 0);
    walker->hash = mix(walker->hash, walker->record.end);
}
