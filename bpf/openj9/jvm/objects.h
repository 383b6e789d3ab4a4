/* Objects and their classes. Both sides compile this file. Before including it, define:
 *
 *   jvm_handle, LAYOUT(jvm), jvm_read(jvm, address, into, size)    the JVM's memory
 *   SLOW_PATH                                                      the linkage of the larger functions
 */
#pragma once

#include "bpf/openj9/layout.h"
#include "bpf/words.h"

enum {
    CLASS_FINGERPRINT_MASK = 0x7fffffff, /* leaves a bit free beside it */
};

static inline __attribute__((always_inline)) __u64 jvm_word(jvm_handle jvm, __u64 address)
{
    return jvm_uint(jvm, address, WORD);
}

/* Read-only parts of a class refer to each other by distance. 0 for none. */
static inline __attribute__((always_inline)) __u64 jvm_relative(jvm_handle jvm, __u64 address)
{
    __s32 distance = (__s32)jvm_uint(jvm, address, sizeof(distance));

    return distance ? address + distance : 0;
}

static inline __attribute__((always_inline)) bool is_compressed(jvm_handle jvm)
{
    return LAYOUT(jvm).objects.reference_bytes != WORD;
}

/* Each takes the word that begins at a slot, or at an object. */
static inline __attribute__((always_inline)) __u64 widen_reference(jvm_handle jvm, __u64 word)
{
    return is_compressed(jvm) ? (__u64)(__u32)word << LAYOUT(jvm).objects.reference_shift : word;
}

static inline __attribute__((always_inline)) __u64 header_class(jvm_handle jvm, __u64 word)
{
    return (is_compressed(jvm) ? (__u32)word : word) & ~(__u64)HEADER_FLAGS;
}

/* Names made one after another reuse addresses, and differ at their end. */
SLOW_PATH __u64 text_fingerprint(jvm_handle jvm, __u64 text)
{
    __u64 length = jvm_uint(jvm, text, 2);

    return mix_tail(jvm, mix(text, length), text + 2, length);
}

/* All arrays of objects share one read-only part. */
SLOW_PATH __u64 class_fingerprint(jvm_handle jvm, __u64 klass)
{
    __u64 flags = jvm_word(jvm, klass + LAYOUT(jvm).at.class_depth_and_flags);
    __u64 named = flags & CLASS_IS_ARRAY ? jvm_word(jvm, klass + LAYOUT(jvm).at.class_leaf) : klass;
    __u64 rom = jvm_word(jvm, named + LAYOUT(jvm).at.class_rom);

    return mix(text_fingerprint(jvm, jvm_relative(jvm, rom + LAYOUT(jvm).at.rom_class_name)),
               jvm_uint(jvm, rom + LAYOUT(jvm).at.rom_class_bytes, 4) << 16 | (flags & CLASS_DEPTH_MASK)) &
           CLASS_FINGERPRINT_MASK;
}

/* The bytes of an instance, plus one if its hash would not fit in them; or minus those of an element. */
static inline __attribute__((always_inline)) __s32 class_shape(jvm_handle jvm, __u64 klass, __u64 flags)
{
    __u64 bytes;

    if (flags & CLASS_IS_ARRAY)
        return -(__s32)jvm_word(jvm, klass + LAYOUT(jvm).at.class_stride);
    bytes = LAYOUT(jvm).objects.reference_bytes + jvm_word(jvm, klass + LAYOUT(jvm).at.class_field_bytes);
    return (__s32)(bytes + (jvm_word(jvm, klass + LAYOUT(jvm).at.class_hash_slot) == bytes));
}

/* What it takes in the heap. An array's elements must follow its header. */
static inline __attribute__((always_inline)) __u64 object_bytes(jvm_handle jvm, __s32 shape, __u64 header,
                                                                __u32 length)
{
    __u64 bytes = shape & ~1, alignment = LAYOUT(jvm).objects.alignment;
    bool hash_adds_word = shape & 1;

    if (shape < 0) {
        __u64 elements = (__u64)length * (__u32)-shape;

        bytes = (length ? LAYOUT(jvm).objects.array_header : LAYOUT(jvm).objects.split_array_header) +
                ((elements + WORD - 1) & -WORD);
        hash_adds_word = -elements % WORD < 4;
    }
    bytes += hash_adds_word && header & HEADER_HAS_MOVED ? WORD : 0;
    bytes = (bytes + alignment - 1) & -alignment;
    return bytes < SMALLEST_OBJECT ? SMALLEST_OBJECT : bytes;
}
