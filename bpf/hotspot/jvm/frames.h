/* What code a frame runs. Both sides compile this file: the kernel describes frames with it, and user space
 * checks that they are still the same code. Before including it, define:
 *
 *   jvm_handle, CODE_LAYOUT(jvm), jvm_read(jvm, address, into, size)    the JVM's memory
 *   SLOW_PATH                                                           the linkage of the describe_
 * functions
 */
#pragma once

#include "bpf/arch.h"
#include "bpf/hotspot/layout.h"
#include "bpf/words.h"

enum {
    SEGMENT_IS_FREE = 0xff,
    SEGMENT_HOP_LIMIT = 96,              /* a hop goes back up to 254 segments; two are usual */
    FINGERPRINT_LINE_WORDS = 12,         /* about 90 lines of a method */
    KLASS_FINGERPRINT_MASK = 0x7fffffff, /* leaves a bit free beside it */
};

/* Laid out as a JavaFrameAnchor. */
struct frame_cursor {
    __u64 sp, pc, fp;
};

/* Names made one after another reuse addresses and differ at their end; the JVM's random hash covers the
 * rest. */
SLOW_PATH __u64 symbol_fingerprint(jvm_handle jvm, __u64 symbol)
{
    __u64 length = jvm_uint(jvm, symbol + CODE_LAYOUT(jvm).symbol_length, 2);
    __u64 hash = mix(symbol, length << 16 | jvm_uint(jvm, symbol + CODE_LAYOUT(jvm).symbol_random_hash, 2));

    return mix_tail(jvm, hash, symbol + CODE_LAYOUT(jvm).symbol_body, length);
}

SLOW_PATH __u64 klass_fingerprint(jvm_handle jvm, __u64 klass)
{
    return symbol_fingerprint(jvm, jvm_uint(jvm, klass + CODE_LAYOUT(jvm).klass_name, WORD)) &
           KLASS_FINGERPRINT_MASK;
}

/* Another version of a method may come to lie at its address, and differ only in the lines that follow its
 * bytecodes. */
SLOW_PATH __u64 lines_fingerprint(jvm_handle jvm, __u64 body, __u64 code_size)
{
    __u64 words[FINGERPRINT_LINE_WORDS] = {0}, hash = body + code_size;
    __u64 start = CODE_LAYOUT(jvm).const_method_bytes + code_size;
    __u64 bytes = jvm_uint(jvm, body + CODE_LAYOUT(jvm).const_method_size_words, 4) * WORD - start;

    if (bytes > sizeof(words))
        bytes = sizeof(words);
    jvm_read(jvm, body + start, words, bytes);
    for (int i = 0; i < FINGERPRINT_LINE_WORDS; i++)
        hash = mix(hash + 1, words[i]);
    return hash;
}

/* Returns the bits of a union frame_facts. */
SLOW_PATH __u64 describe_bytecode(jvm_handle jvm, __u64 method, __u64 bcp)
{
    __u64 body = jvm_uint(jvm, method + CODE_LAYOUT(jvm).method_const, WORD);
    __u64 pool = jvm_uint(jvm, body + CODE_LAYOUT(jvm).const_method_pool, WORD);
    __u64 holder = jvm_uint(jvm, pool + CODE_LAYOUT(jvm).pool_holder, WORD);
    __u64 name_index = jvm_uint(jvm, body + CODE_LAYOUT(jvm).const_method_name_index, 2);
    __u64 name = jvm_uint(jvm, pool + CODE_LAYOUT(jvm).pool_bytes + name_index * WORD, WORD);
    __u64 code_size = jvm_uint(jvm, body + CODE_LAYOUT(jvm).const_method_code_size, 2);
    __u64 index = code_size ? bcp - (body + CODE_LAYOUT(jvm).const_method_bytes) : 0; /* a native has none */
    union frame_facts facts = {.detail = index, .kind = RAW_INTERPRETED};

    if (!holder || !name || index > code_size)
        return 0;
    facts.fingerprint = mix(mix(lines_fingerprint(jvm, body, code_size), symbol_fingerprint(jvm, name)),
                            klass_fingerprint(jvm, holder));
    return facts.bits;
}

/* One more than the first segment of the block that holds `segment`, or 0. */
SLOW_PATH __u64 find_block(jvm_handle jvm, __u64 segment_map, __u64 segment)
{
    for (int hop = 0; hop < SEGMENT_HOP_LIMIT; hop++) {
        __u8 back;

        if (!jvm_read(jvm, segment_map + segment, &back, 1) || back == SEGMENT_IS_FREE)
            break;
        if (!back)
            return segment + 1;
        segment -= back;
    }
    return 0;
}

static inline bool in_interpreter(jvm_handle jvm, __u64 pc)
{
    return pc >= CODE_LAYOUT(jvm).interpreter_low && pc < CODE_LAYOUT(jvm).interpreter_high;
}

static inline bool in_code_cache(jvm_handle jvm, __u64 pc)
{
    bool inside = false;

    for (int i = 0; i < CODE_HEAP_LIMIT; i++)
        inside |= pc >= CODE_LAYOUT(jvm).heaps[i].low && pc < CODE_LAYOUT(jvm).heaps[i].high;
    return inside;
}

/* The CodeBlob that holds pc, or 0. */
SLOW_PATH __u64 find_blob(jvm_handle jvm, __u64 pc)
{
    for (int i = 0; i < CODE_HEAP_LIMIT; i++) {
        __u64 low = CODE_LAYOUT(jvm).heaps[i].low, shift = CODE_LAYOUT(jvm).heaps[i].segment_shift;
        __u64 first_plus_one;

        if (pc < low || pc >= CODE_LAYOUT(jvm).heaps[i].high)
            continue;
        first_plus_one = find_block(jvm, CODE_LAYOUT(jvm).heaps[i].segment_map, (pc - low) >> shift);
        return first_plus_one ? low + ((first_plus_one - 1) << shift) + CODE_LAYOUT(jvm).heap_block_bytes : 0;
    }
    return 0;
}

static inline __attribute__((always_inline)) bool is_deopt_handler(jvm_handle jvm, __u64 nmethod, __u64 pc,
                                                                   int which)
{
    __u64 field = nmethod + CODE_LAYOUT(jvm).nmethod_deopt_handlers[which];

    if (CODE_LAYOUT(jvm).deopt_handlers_are_offsets)
        return pc == nmethod + (__s32)jvm_uint(jvm, field, 4);
    return pc == jvm_uint(jvm, field, WORD);
}

/* An UpcallStub's last member is the offset of its FrameData, which begins with the anchor. */
static inline __attribute__((always_inline)) __u64 describe_upcall(jvm_handle jvm, __u64 blob)
{
    const __u64 upcall_s = 0x735f6c6c61637075; /* how its name begins */
    __u64 end = blob + jvm_uint(jvm, blob + CODE_LAYOUT(jvm).blob_header_size, 2);

    if (jvm_uint(jvm, jvm_uint(jvm, blob + CODE_LAYOUT(jvm).blob_name, WORD), WORD) != upcall_s)
        return 0;
    return (union frame_facts){.detail = jvm_uint(jvm, end - WORD, 4) / WORD, .kind = RAW_UPCALL}.bits;
}

/* Returns the bits of a union frame_facts. */
SLOW_PATH __u64 describe_pc(jvm_handle jvm, __u64 pc)
{
    __u64 blob = find_blob(jvm, pc);
    __u64 words = blob ? jvm_uint(jvm, blob + CODE_LAYOUT(jvm).blob_frame_words, 4) : 0;
    union frame_facts facts = {.detail = words, .kind = RAW_STUB};

    if (!words)
        return blob ? describe_upcall(jvm, blob) : 0;
    if (words != facts.detail)
        return 0;
    if (jvm_uint(jvm, blob + CODE_LAYOUT(jvm).blob_header_size, 2) != CODE_LAYOUT(jvm).nmethod_bytes)
        return facts.bits;
    facts.kind = RAW_COMPILED;
    facts.fingerprint = jvm_uint(jvm, blob + CODE_LAYOUT(jvm).nmethod_compile_id, 4);
    if (is_deopt_handler(jvm, blob, pc, 0) || is_deopt_handler(jvm, blob, pc, 1)) {
        facts.kind = RAW_DEOPT_HANDLER;
        facts.detail = jvm_uint(jvm, blob + CODE_LAYOUT(jvm).nmethod_original_pc, 4) / WORD;
    }
    return facts.bits;
}
