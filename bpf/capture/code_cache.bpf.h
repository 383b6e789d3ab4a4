/* Remembers what was found out about a pc, a bytecode or a class, as reads of the JVM set the cost of a walk.
 * Every line is void once the JVM frees any code or class. */
#pragma once

#include "bpf/budget/meter.bpf.h"

enum {
    CODE_CACHE_BITS = 14
};

/* `check` covers the value too, so a line that two CPUs wrote at once matches no key. */
struct code_cache_line {
    __u64 check, value;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1 << CODE_CACHE_BITS);
    __type(key, __u32);
    __type(value, struct code_cache_line);
} code_cache SEC(".maps");

#define CACHED(key, compute)                                                                                 \
    ({                                                                                                       \
        __u64 hash_ = mix(0, key), stamp_ = hash_ + state.code_generation * hash_ * 2, value_ = 0;           \
        __u32 index_ = hash_ >> (64 - CODE_CACHE_BITS);                                                      \
        volatile struct code_cache_line *line_ = bpf_map_lookup_elem(&code_cache, &index_);                  \
                                                                                                             \
        if (line_) {                                                                                         \
            value_ = line_->value;                                                                           \
            if (!value_ || (line_->check ^ value_) != stamp_) {                                              \
                value_ = (compute);                                                                          \
                line_->value = value_;                                                                       \
                line_->check = stamp_ ^ value_;                                                              \
            }                                                                                                \
        }                                                                                                    \
        value_;                                                                                              \
    })

union class_facts {
    struct {
        __u32 fingerprint : 31, has_finalizer : 1;
        __s32 shape; /* what the runtime needs for the size of an instance; never 0 */
    };
    __u64 bits;
};

static __always_inline void forget_code_and_classes(void)
{
    __sync_fetch_and_add(&state.class_generation, 1);
    __sync_fetch_and_add(&state.code_generation, 1);
    order_memory();
}

/* While the probes that would tell are off, anything may have been freed at any time. */
static __always_inline void allow_for_unseen_unloading(void)
{
    if (is_resting(CREW_UNLOADING))
        forget_code_and_classes();
}

PROBE(on_metadata_freed)
{
    forget_code_and_classes();
}
