/* Notes on each region of a G1 or Shenandoah heap, so that a pass reads a region's state once. */
#pragma once

#include "bpf/globals.bpf.h"

struct region_note {
    __u64 top;
    __u32 read_in; /* the value of state.passes then */
    __s16 type;
    __u16 affiliation;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1); /* user space makes it one per region */
    __type(key, __u32);
    __type(value, struct region_note);
} region_notes SEC(".maps");

static __always_inline __u32 region_index(__u64 address)
{
    return (address - settings.gc.heap_low) >> settings.gc.region_shift;
}

static __always_inline struct region_note *region_note(__u32 index)
{
    return bpf_map_lookup_elem(&region_notes, &index);
}
