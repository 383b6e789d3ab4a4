/* How many objects or handles an exact capture stands for: itself alone, until its crew has had to rest. */
#pragma once

#include "bpf/capture/thread_state.bpf.h"

enum {
    RUN_CAPTURES = 1024,
    FEWEST_CAPTURES = 16, /* that tell a thread's pace */
};

static __always_inline void begin_object_shift(struct object_meter *objects, const struct meter *meter,
                                               __u64 place)
{
    bool is_whole = objects->bytes_per_run;
    __u64 captures = objects->captures + (is_whole ? RUN_CAPTURES : 0);
    __u64 bytes = objects->to - objects->from + objects->bytes_per_run;

    arrears_begin(&objects->arrears, meter, captures >= FEWEST_CAPTURES && bytes,
                  (place - objects->to) * captures / bytes * OBJECT_PARTS);
    objects->captures = objects->bytes_per_run = 0;
    objects->from = objects->to = place;
}

/* In OBJECT_PARTS. */
__noinline __u64 weigh_capture(struct object_meter *objects, __u64 crew, __u64 thread, __u64 now_ns)
{
    const struct meter *meter = meter_of(crew);
    __u64 place = allocated_by(thread);

    if (!objects)
        return 0;
    if (objects->arrears.shift != meter->shift || !objects->to)
        begin_object_shift(objects, meter, place);
    else
        objects->captures++;
    objects->to = place;
    if (objects->captures >= RUN_CAPTURES) {
        objects->bytes_per_run = objects->to - objects->from;
        objects->from = objects->to;
        objects->captures = 0;
    }
    return OBJECT_PARTS +
           arrears_pay(&objects->arrears, meter, shift_progress(meter, now_ns), OBJECT_PARTS, 0, now_ns);
}

/* In words. */
static __always_inline __u32 weigh_object(struct thread_state *mine, __u64 size_words, __u64 now_ns)
{
    __u64 parts = weigh_capture(&mine->objects, CREW_OBJECTS, mine->walker.thread, now_ns);

    if (parts == OBJECT_PARTS)
        return size_words;
    __sync_fetch_and_add(&state.lost[KERNEL_LOSS_CPU_GUARD], parts / OBJECT_PARTS - 1);
    return min_u64((size_words * parts + bpf_get_prandom_u32() % OBJECT_PARTS) / OBJECT_PARTS, (__u32)-1);
}
