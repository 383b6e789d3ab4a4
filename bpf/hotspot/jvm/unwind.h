/* One step of a Java stack walk. Both sides compile this file, after frames.h. Before including it, define:
 *
 *   struct walker                       with members `jvm_handle jvm` and `struct frame_cursor at`
 *   stack_words(walker, address, n)     a pointer to a copy of n stack words, or NULL
 *   bytecode_facts(), pc_facts()        describe_bytecode and describe_pc, or a cache of them
 */
#pragma once

/* Slots of an interpreted frame that are the same on every processor, in words from its frame pointer. */
enum {
    FRAME_LOWEST_SLOT = FRAME_BCP,
    FRAME_BCP_WITHOUT_MIRROR = -7,
    FRAME_METHOD = -3,
    FRAME_LAST_SP = -2,
    FRAME_SENDER_SP = -1,
    FRAME_LINK = 0,
    FRAME_RETURN_PC = 1,
    FRAME_SLOTS = FRAME_RETURN_PC - FRAME_LOWEST_SLOT + 1,
};

/* Moves to the last Java frame that a JavaFrameAnchor remembers. */
static inline __attribute__((always_inline)) enum step step_to_anchor(struct walker *walker, __u64 anchor)
{
    struct frame_cursor at;

    if (!jvm_read(walker->jvm, anchor, &at, sizeof(at)))
        return STEP_BROKEN;
    if (!at.sp)
        return STEP_END;
    if (!at.pc) {
        const __u64 *below = stack_words(walker, at.sp - WORD, 1);

        if (!below)
            return STEP_BROKEN;
        at.pc = unsigned_pc(*below);
    }
    walker->at = at;
    return STEP_NO_FRAME;
}

static inline __attribute__((always_inline)) enum step step_interpreted(struct walker *walker,
                                                                        struct raw_frame *frame)
{
    const __u64 *slots = stack_words(walker, walker->at.fp + (__s64)FRAME_LOWEST_SLOT * WORD, FRAME_SLOTS);
    const __u64 *fp;
    __u64 bcp;

    if (!slots)
        return STEP_BROKEN;
    fp = slots - FRAME_LOWEST_SLOT;
    frame->place = fp[FRAME_METHOD];
    bcp = CODE_LAYOUT(walker->jvm).frames_hold_mirror ? fp[FRAME_BCP] : fp[FRAME_BCP_WITHOUT_MIRROR];
    frame->facts.bits = bytecode_facts(walker->jvm, frame->place, bcp);
    walker->at = (struct frame_cursor){
        .sp = fp[FRAME_SENDER_SP], .pc = unsigned_pc(fp[FRAME_RETURN_PC]), .fp = fp[FRAME_LINK]};
    return frame->facts.bits ? STEP_FRAME : STEP_BROKEN;
}

static inline __attribute__((always_inline)) enum step step_compiled(struct walker *walker,
                                                                     struct raw_frame *frame)
{
    const __u64 *words;
    __u64 after_frame;

    frame->place = walker->at.pc;
    frame->facts.bits = pc_facts(walker->jvm, frame->place);
    if (!frame->facts.bits)
        return STEP_BROKEN;
    after_frame = walker->at.sp + (__u64)frame->facts.detail * WORD;
    if (frame->facts.kind == RAW_UPCALL)
        return step_to_anchor(walker, after_frame);
    if (frame->facts.kind == RAW_DEOPT_HANDLER) {
        words = stack_words(walker, after_frame, 1);
        if (!words)
            return STEP_BROKEN;
        walker->at.pc = *words;
        return STEP_NO_FRAME;
    }
    words = stack_words(walker, after_frame - 2ULL * WORD, 2);
    if (!words)
        return STEP_BROKEN;
    walker->at = (struct frame_cursor){.sp = after_frame, .pc = unsigned_pc(words[1]), .fp = words[0]};
    return STEP_FRAME;
}

/* Moves from a function that keeps a frame pointer to its caller. */
static inline __attribute__((always_inline)) bool step_native(struct walker *walker)
{
    const __u64 *link = stack_words(walker, walker->at.fp, 2);

    if (link)
        walker->at = (struct frame_cursor){
            .sp = walker->at.fp + 2ULL * WORD, .pc = unsigned_pc(link[1]), .fp = link[0]};
    return link;
}

/* Describes the frame at the cursor, and moves to its caller. */
static inline __attribute__((always_inline)) enum step step_frame(struct walker *walker,
                                                                  struct raw_frame *frame)
{
    __u64 pc = walker->at.pc;
    const __u64 *wrapper;

    if (in_interpreter(walker->jvm, pc))
        return step_interpreted(walker, frame);
    if (pc != CODE_LAYOUT(walker->jvm).call_stub_return)
        return step_compiled(walker, frame);
    /* The JVM called Java here, and saved where Java had called the JVM. */
    wrapper = stack_words(walker, walker->at.fp + (__s64)FRAME_CALL_WRAPPER * WORD, 1);
    return wrapper ? step_to_anchor(walker, *wrapper + CODE_LAYOUT(walker->jvm).call_wrapper_anchor)
                   : STEP_BROKEN;
}
