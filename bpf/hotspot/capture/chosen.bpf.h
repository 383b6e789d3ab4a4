/* Whether --class chooses a class. Every class is chosen until user space, which matches the globs against
 * the first stack record of each, says otherwise. So no object of a chosen class is missed, however new the
 * class. */
#pragma once

#include "bpf/hotspot/capture/code_facts.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1); /* user space raises it under --class */
    __type(key, struct class_key);
    __type(value, bool);
} passed_over SEC(".maps");

static __always_inline bool is_chosen(__u64 klass, union class_facts class)
{
    struct class_key key = {klass, class.fingerprint};

    return !bpf_map_lookup_elem(&passed_over, &key);
}
