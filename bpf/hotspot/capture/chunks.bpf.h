/* A virtual thread that has been parked gets back only its top frames. The rest stay on the heap, in a list
 * of stack chunks, and the last frame on the real stack returns to a barrier. */
#pragma once

#include "bpf/hotspot/capture/walker.bpf.h"
#include "bpf/hotspot/jvm/unwind_chunk.h"

static __always_inline enum step enter_chunk(struct walker *walker, __u64 chunk)
{
    __u64 base = chunk + layout.continuations.chunk_bytes;

    walker->chunk = chunk;
    if (!chunk)
        return STEP_END;
    walker->at.sp = base + jvm_uint(THIS_JVM, chunk + layout.continuations.chunk_sp, 4) * WORD;
    walker->chunk_end = base + chunk_bottom_words(THIS_JVM, &layout.continuations, chunk) * WORD;
    return walker->chunk_end == base ? STEP_BROKEN : step_into_chunk(walker);
}

/* By way of the carrier, as JDK 21 sometimes makes that the current thread while the virtual one runs. */
static __always_inline enum step enter_first_chunk(struct walker *walker)
{
    __u64 carrier = load_root(THIS_JVM, walker->thread + layout.threads.java_object, true);
    __u64 continuation = read_reference(carrier + layout.continuations.continuation);
    __u64 chunk = continuation ? read_reference(continuation + layout.continuations.tail) : 0;

    return chunk ? enter_chunk(walker, chunk) : STEP_BROKEN;
}

static __always_inline enum step step_frame_or_chunk(struct walker *walker, struct raw_frame *frame)
{
    __u64 fp = walker->at.fp;
    enum step step;

    if (!layout.continuations.return_barrier)
        return step_frame(walker, frame);
    if (walker->chunk && walker->at.sp >= walker->chunk_end)
        return enter_chunk(walker, read_reference(walker->chunk + layout.continuations.chunk_parent));
    if (!walker->chunk && walker->at.pc == layout.continuations.return_barrier)
        return enter_first_chunk(walker);
    step = step_frame(walker, frame);
    return walker->chunk && step == STEP_FRAME ? settle_in_chunk(walker, frame, fp) : step;
}
