/* How a thread's captures in a shift come to stand for what it did in the rest before.
 *
 * Time is a poor measure of that, since the probes may slow a shift many times over. The bytes that the
 * thread has allocated are a good one. What the rest amounts to is shared out as the shift spends its quota,
 * and what is left waits for the next. Only a thread that is new to us has its captures stretched by time: it
 * stands for those that came and went unseen. */
#pragma once

#include "bpf/budget/meter.bpf.h"

enum {
    HEAVIEST_CLAIM = 1 << 24 /* so that no product overflows */
};

struct arrears {
    __u64 owed, unpaid;
    __u64 seen; /* the weight of its captures in this shift */
    __u32 shift;
    __u32 is_by_time;
};

static __always_inline __u64 stretched(const struct meter *meter, __u64 amount, __u64 now_ns)
{
    bool is_early = is_making_up(meter, now_ns) && meter->spent_ns - meter->quota_from_ns < meter->quota_ns;

    return is_early ? amount + amount * meter->stretch / STRETCH_PARTS : amount;
}

static __always_inline void arrears_begin(struct arrears *arrears, const struct meter *meter, bool is_known,
                                          __u64 amount)
{
    __u64 owed = is_known ? arrears->unpaid + amount : 0;

    *arrears = (struct arrears){owed, owed, .shift = meter->shift, .is_by_time = !is_known};
}

static __always_inline void arrears_revise(struct arrears *arrears, __s64 change)
{
    arrears->owed += change;
    arrears->unpaid = (__s64)arrears->unpaid + change > 0 ? arrears->unpaid + change : 0;
}

/* What a capture of this weight stands for besides itself. One lighter than `usual` has not the whole claim
 * of a thread's first. */
static __always_inline __u64 arrears_pay(struct arrears *arrears, const struct meter *meter, __u64 progress,
                                         __u64 weight, __u64 usual, __u64 now_ns)
{
    __u64 claim = min_u64(weight, HEAVIEST_CLAIM), payment;

    if (arrears->is_by_time)
        return stretched(meter, weight, now_ns) - weight;
    if (!is_making_up(meter, now_ns))
        arrears->unpaid = 0;
    arrears->seen += claim;
    payment = arrears->owed * progress / PROGRESS_PARTS * claim / max_u64(arrears->seen, usual);
    payment = min_u64(payment, arrears->unpaid);
    arrears->unpaid -= payment;
    return payment;
}
