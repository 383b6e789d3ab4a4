/* The frames of a virtual thread in a stack chunk, where what an interpreted frame would hold as pointers are
 * offsets in words. Both sides compile this file, after unwind.h. The walker needs a member `chunk_end`. */
#pragma once

static inline __attribute__((always_inline)) __u64
chunk_bottom_words(jvm_handle jvm, const volatile struct continuation_layout *fields, __u64 chunk)
{
    return jvm_uint(jvm, chunk + fields->chunk_bottom, 4) -
           (fields->chunk_arguments ? jvm_uint(jvm, chunk + fields->chunk_arguments, 4) : 0);
}

static inline __attribute__((always_inline)) void resolve_link(struct walker *walker, __u64 link_address)
{
    if (in_interpreter(walker->jvm, walker->at.pc))
        walker->at.fp = link_address + walker->at.fp * WORD;
}

/* With the cursor's `sp` at the chunk's. */
static inline __attribute__((always_inline)) enum step step_into_chunk(struct walker *walker)
{
    const __u64 *below = stack_words(walker, walker->at.sp - 2ULL * WORD, 2);

    if (!below)
        return STEP_BROKEN;
    walker->at.fp = below[0];
    walker->at.pc = unsigned_pc(below[1]);
    resolve_link(walker, walker->at.sp - 2ULL * WORD);
    return STEP_NO_FRAME;
}

/* Corrects the cursor after step_frame has treated a frame in a chunk as if it were on the stack. */
static inline __attribute__((always_inline)) enum step
settle_in_chunk(struct walker *walker, const struct raw_frame *frame, __u64 fp)
{
    const __u64 *locals;

    if (frame->facts.kind != RAW_INTERPRETED) {
        resolve_link(walker, walker->at.sp - 2ULL * WORD);
        if (walker->at.sp + 2ULL * WORD >= walker->chunk_end)
            walker->at.sp = walker->chunk_end;
        return STEP_FRAME;
    }
    locals = stack_words(walker, fp + (__s64)FRAME_LOCALS * WORD, 1);
    if (!locals)
        return STEP_BROKEN;
    walker->at.sp =
        fp + (*locals + 1) * WORD >= walker->chunk_end ? walker->chunk_end : fp + walker->at.sp * WORD;
    resolve_link(walker, fp);
    return STEP_FRAME;
}
