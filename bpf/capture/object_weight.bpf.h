/* How many objects or handles an exact capture stands for: itself alone, until its crew has had to rest. */
#pragma once

#include "bpf/capture/thread_state.bpf.h"

enum {
    RUN_CAPTURES = 1024,
    FEWEST_CAPTURES = 16,  /* that tell a thread's pace */
    ENOUGH_CAPTURES = 256, /* of a shift, to tell it better than the shift before */
};

static __always_inline struct waypoint between(const struct waypoint *from, const struct waypoint *to)
{
    return (struct waypoint){to->bytes - from->bytes, to->own_ns - from->own_ns};
}

/* The rest's captures at the pace of the latest ones, in OBJECT_PARTS; 0 if there is no telling. Bytes
 * mislead where the thread had other work in the rest. Time bounds that, unless the probes took most of it.
 * A shift may hold one burst alone, so the wait for it counts too; that of two, as one may be short by luck.
 */
static __always_inline __u64 captures_in_rest(const struct object_meter *objects)
{
    struct waypoint run = between(&objects->from, &objects->to);
    __u64 captures = objects->captures + (objects->per_run.bytes ? RUN_CAPTURES : 0);
    __u64 bytes = run.bytes + objects->per_run.bytes, missed;
    __s64 own_ns = run.own_ns + objects->per_run.own_ns;
    __s64 waited_ns = (__s64)(objects->wait_ms + objects->earlier_wait_ms) * NS_PER_MS;

    if (captures < FEWEST_CAPTURES || !bytes)
        return 0;
    missed = objects->rest.bytes * captures / bytes;
    own_ns = (own_ns > 0 ? own_ns : 0) + waited_ns;
    if (own_ns > 0 && objects->rest.own_ns > 0)
        missed = min_u64(missed, objects->rest.own_ns * captures / (__u64)own_ns);
    return missed * OBJECT_PARTS + 1;
}

static __always_inline void begin_object_shift(struct object_meter *objects, const struct meter *meter,
                                               const struct waypoint *now, __u64 now_ns)
{
    __u64 wait_ms =
        is_making_up(meter, now_ns) && objects->to.own_ns ? (now_ns - meter->shift_at_ns) / NS_PER_MS : 0;

    objects->earlier_wait_ms = objects->wait_ms;
    objects->wait_ms = wait_ms > LONGEST_CPU_WAIT_MS ? wait_ms : 0;
    objects->rest = between(&objects->to, now);
    objects->owed_for_rest = captures_in_rest(objects);
    arrears_begin(&objects->arrears, meter, objects->owed_for_rest, objects->owed_for_rest);
    objects->captures = 0;
    objects->per_run = (struct waypoint){0};
    objects->from = *now;
}

/* A few captures may all be of one burst, so they can only lower it. */
static __always_inline void revise_arrears(struct object_meter *objects)
{
    __u64 owed = captures_in_rest(objects);

    if (!owed || !objects->owed_for_rest ||
        (owed > objects->owed_for_rest && objects->captures < ENOUGH_CAPTURES))
        return;
    arrears_revise(&objects->arrears, owed - objects->owed_for_rest);
    objects->owed_for_rest = owed;
}

/* In OBJECT_PARTS. */
__noinline __u64 weigh_capture(struct object_meter *objects, __u64 crew, __u64 thread, __u64 now_ns)
{
    const struct meter *meter = meter_of(crew);
    struct waypoint now = {allocated_by(thread), (__s64)(now_ns - meter->spent_ns * 3 / 2)};

    if (!objects)
        return 0;
    if (objects->arrears.shift != meter->shift || !objects->to.own_ns)
        begin_object_shift(objects, meter, &now, now_ns);
    else
        objects->captures++;
    objects->to = now;
    if (objects->captures % FEWEST_CAPTURES == 0 && is_making_up(meter, now_ns))
        revise_arrears(objects);
    if (objects->captures >= RUN_CAPTURES) {
        objects->per_run = between(&objects->from, &objects->to);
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
