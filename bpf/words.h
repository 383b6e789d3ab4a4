/* Words of the JVM's memory. Both sides compile this file, once they have defined jvm_handle and jvm_read().
 */
#pragma once

#include "bpf/contract.h"

enum {
    WORD = 8,
    FINGERPRINT_TAIL_WORDS = 4,
};

/* 0 if it is unreadable. */
static inline __attribute__((always_inline)) __u64 jvm_uint(jvm_handle jvm, __u64 address, __u32 size)
{
    __u64 value = 0;

    return jvm_read(jvm, address, &value, size) ? value : 0;
}

/* Names differ most at their ends. */
static inline __attribute__((always_inline)) __u64 mix_tail(jvm_handle jvm, __u64 hash, __u64 text,
                                                            __u64 length)
{
    __u64 tail[FINGERPRINT_TAIL_WORDS] = {0}, end = text + length;

    if (length > sizeof(tail))
        length = sizeof(tail);
    jvm_read(jvm, end - length, tail, length);
    for (int i = 0; i < FINGERPRINT_TAIL_WORDS; i++)
        hash = mix(hash, tail[i]);
    return hash;
}
