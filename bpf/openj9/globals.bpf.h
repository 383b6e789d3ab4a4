/* The layout, and what is remembered of the JVM's code and classes. A class's shape is its class_shape(). */
#pragma once

#include "bpf/capture/code_cache.bpf.h"
#include "bpf/openj9/layout.h"

const volatile struct openj9_layout layout;

#define LAYOUT(jvm) layout

#include "bpf/openj9/jvm/frames.h"

static __always_inline __u64 read_reference(__u64 slot)
{
    return is_compressed(THIS_JVM) ? widen_reference(THIS_JVM, jvm_uint(THIS_JVM, slot, 4)) : read_word(slot);
}

__noinline __u64 describe_class(__u64 klass)
{
    __u64 flags = read_word(klass + layout.at.class_depth_and_flags);
    union class_facts facts = {.shape = class_shape(THIS_JVM, klass, flags)};

    if (!read_word(klass + layout.at.class_rom))
        return 0;
    facts.fingerprint = class_fingerprint(THIS_JVM, klass);
    facts.has_finalizer = (flags & CLASS_NEEDS_FINALIZING) != 0;
    return facts.bits;
}

static __always_inline union class_facts class_facts(__u64 klass)
{
    return (union class_facts){.bits = CACHED(klass, describe_class(klass))};
}

__noinline __u64 known_method(__u64 method)
{
    return CACHED(method, describe_method(THIS_JVM, method));
}

__noinline __u64 known_bytecode(__u64 method, __u64 pc)
{
    return CACHED(mix(0, method) + pc, find_bytecode(THIS_JVM, method, pc));
}

__noinline __u64 known_pc(__u64 pc)
{
    return CACHED(pc, describe_pc(THIS_JVM, pc));
}

PROBE(on_code_freed)
{
    __sync_fetch_and_add(&state.code_generation, 1);
}
