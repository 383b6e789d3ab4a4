/* A virtual thread that has been parked gets back only its top frames. The rest stay on the heap, in a list
 * of stack chunks, and the last frame on the real stack returns to a barrier. In a chunk, what an interpreted
 * frame would hold as pointers are offsets in words. */
#pragma once

#include "bpf/capture/walker.bpf.h"

static __always_inline void resolve_link(struct walker *walker, __u64 link_address)
{
    if (in_interpreter(THIS_JVM, walker->at.pc))
        walker->at.fp = link_address + walker->at.fp * WORD;
}

static __always_inline enum step enter_chunk(struct walker *walker, __u64 chunk)
{
    __u64 base = chunk + settings.continuations.chunk_bytes;
    const __u64 *below;

    walker->chunk = chunk;
    if (!chunk)
        return STEP_END;
    walker->at.sp = base + jvm_uint(THIS_JVM, chunk + settings.continuations.chunk_sp, 4) * WORD;
    walker->chunk_end = base + jvm_uint(THIS_JVM, chunk + settings.continuations.chunk_bottom, 4) * WORD;
    below = stack_words(walker, walker->at.sp - 2ULL * WORD, 2);
    if (!below || walker->chunk_end == base)
        return STEP_BROKEN;
    walker->at.fp = below[0];
    walker->at.pc = below[1];
    resolve_link(walker, walker->at.sp - 2ULL * WORD);
    return STEP_NO_FRAME;
}

/* By way of the carrier, as JDK 21 sometimes makes that the current thread while the virtual one runs. */
static __always_inline enum step enter_first_chunk(struct walker *walker)
{
    __u64 carrier = load_root(THIS_JVM, walker->thread + settings.threads.java_object, true);
    __u64 continuation = read_reference(carrier + settings.continuations.continuation);
    __u64 chunk = continuation ? read_reference(continuation + settings.continuations.tail) : 0;

    return chunk ? enter_chunk(walker, chunk) : STEP_BROKEN;
}

/* Corrects the cursor after step_frame has treated a frame in a chunk as if it were on the stack. */
static __always_inline enum step settle_in_chunk(struct walker *walker, const struct raw_frame *frame,
                                                 __u64 fp)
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

static __always_inline enum step step_frame_or_chunk(struct walker *walker, struct raw_frame *frame)
{
    __u64 fp = walker->at.fp;
    enum step step;

    if (!settings.continuations.return_barrier)
        return step_frame(walker, frame);
    if (walker->chunk && walker->at.sp >= walker->chunk_end)
        return enter_chunk(walker, read_reference(walker->chunk + settings.continuations.chunk_parent));
    if (!walker->chunk && walker->at.pc == settings.continuations.return_barrier)
        return enter_first_chunk(walker);
    step = step_frame(walker, frame);
    return walker->chunk && step == STEP_FRAME ? settle_in_chunk(walker, frame, fp) : step;
}
