/* What is remembered of HotSpot's code and classes. A class's shape is its layout helper. */
#pragma once

#include "bpf/capture/code_cache.bpf.h"
#include "bpf/hotspot/globals.bpf.h"

__noinline __u64 describe_class(__u64 klass)
{
    union class_facts facts = {.shape = jvm_uint(THIS_JVM, klass + layout.code.klass_layout_helper, 4)};

    if (!facts.shape)
        return 0;
    facts.fingerprint = klass_fingerprint(THIS_JVM, klass);
    facts.has_finalizer = (jvm_uint(THIS_JVM, klass + layout.code.klass_finalizer_flags, 4) &
                           layout.code.klass_has_finalizer_bit) != 0;
    return facts.bits;
}

static __always_inline __u64 pc_facts(jvm_handle jvm, __u64 pc)
{
    return CACHED(pc, describe_pc(jvm, pc));
}

static __always_inline __u64 bytecode_facts(jvm_handle jvm, __u64 method, __u64 bcp)
{
    return CACHED(mix(0, method) + bcp, describe_bytecode(jvm, method, bcp));
}

static __always_inline union class_facts class_facts(__u64 klass)
{
    return (union class_facts){.bits = CACHED(klass, describe_class(klass))};
}

/* CodeCache::free(blob). Compilers free a scratch buffer for every method; those hold no frames. */
PROBE(on_code_freed)
{
    if ((__s32)jvm_uint(THIS_JVM, argument(regs, 0) + layout.code.blob_frame_words, 4) > 0)
        __sync_fetch_and_add(&state.code_generation, 1);
}
