/* Words of the JVM's memory. Both sides compile this file, once they have defined jvm_handle and jvm_read().
 */
#pragma once

#include "bpf/contract.h"

enum {
    WORD = 8
};

/* 0 if it is unreadable. */
static inline __attribute__((always_inline)) __u64 jvm_uint(jvm_handle jvm, __u64 address, __u32 size)
{
    __u64 value = 0;

    return jvm_read(jvm, address, &value, size) ? value : 0;
}
