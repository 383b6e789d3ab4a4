/* What code a frame runs. Both sides compile this file, as they do objects.h: the kernel describes frames
 * with it, and user space checks that they are still the same code. */
#pragma once

#include "bpf/openj9/jvm/objects.h"

enum {
    POOL_FLAGS = 0xf,
    NODE_FLAGS = 3,
    TREE_DEPTH_LIMIT = 16,
    BUCKET_SHIFT = 9,
    BUCKET_LENGTH_LIMIT = 32,
    BUCKET_IS_LAST = 1,
    POSITION_UNKNOWN = 0xffff, /* no method has so many bytecodes */
};

union method_facts {
    struct {
        __u32 fingerprint;
        __u16 slots; /* of its arguments, its other locals and its lock */
        __u8 is_native, is_there;
    };
    __u64 bits;
};

static inline __attribute__((always_inline)) __u64 method_class(jvm_handle jvm, __u64 method)
{
    __u64 pool = jvm_word(jvm, method + LAYOUT(jvm).at.method_pool) & ~(__u64)POOL_FLAGS;

    return jvm_word(jvm, pool + LAYOUT(jvm).at.pool_class);
}

/* Returns the address of its bytecodes, or 0. */
static inline __attribute__((always_inline)) __u64 read_rom_method(jvm_handle jvm, __u64 method,
                                                                   struct rom_method *rom)
{
    __u64 bytecodes = jvm_word(jvm, method + LAYOUT(jvm).at.method_bytecodes);

    return jvm_read(jvm, bytecodes - sizeof(*rom), rom, sizeof(*rom)) ? bytecodes : 0;
}

static inline __attribute__((always_inline)) __u64 code_bytes(const struct rom_method *rom)
{
    return (__u64)rom->code_bytes_high << 16 | rom->code_bytes_low;
}

/* Returns the bits of a union method_facts. */
SLOW_PATH __u64 describe_method(jvm_handle jvm, __u64 method)
{
    struct rom_method rom = {0};
    __u64 bytecodes = read_rom_method(jvm, method, &rom), klass = method_class(jvm, method);
    bool keeps_object =
        rom.modifiers & METHOD_IS_SYNCHRONIZED ||
        (rom.modifiers & (METHOD_CONSTRUCTS_OBJECT | METHOD_IS_EMPTY)) == METHOD_CONSTRUCTS_OBJECT;
    __u64 slots = (__u64)rom.arguments + rom.temporaries + keeps_object;
    union method_facts facts = {.slots = slots, .is_native = (rom.modifiers & METHOD_IS_NATIVE) != 0};

    if (!bytecodes || !klass || facts.slots != slots)
        return 0;
    facts.is_there = true;
    facts.fingerprint = mix(mix(text_fingerprint(jvm, bytecodes - sizeof(rom) + rom.name), bytecodes),
                            class_fingerprint(jvm, klass));
    return facts.bits;
}

/* One more than the index of the bytecode at `pc`, or 0 if the method has none there. */
SLOW_PATH __u64 find_bytecode(jvm_handle jvm, __u64 method, __u64 pc)
{
    struct rom_method rom = {0};
    __u64 index = pc - read_rom_method(jvm, method, &rom);

    return index < code_bytes(&rom) && index < POSITION_UNKNOWN ? index + 1 : 0;
}

/* The J9JITHashTable of the code cache that holds pc, or 0. Their tree has the higher ones on the left. */
SLOW_PATH __u64 find_code_cache(jvm_handle jvm, __u64 pc)
{
    __u64 node = LAYOUT(jvm).code.tree ? jvm_word(jvm, LAYOUT(jvm).code.tree + LAYOUT(jvm).at.tree_root) : 0;

    node &= ~(__u64)NODE_FLAGS;
    for (int depth = 0; node && depth < TREE_DEPTH_LIMIT; depth++) {
        __u64 low = jvm_word(jvm, node + LAYOUT(jvm).at.code_low), link, distance;

        if (pc >= low && pc < jvm_word(jvm, node + LAYOUT(jvm).at.code_high))
            return node;
        link = node + (pc < low ? LAYOUT(jvm).at.node_right : LAYOUT(jvm).at.node_left);
        distance = jvm_word(jvm, link) & ~(__u64)NODE_FLAGS;
        node = distance ? link + distance : 0;
    }
    return 0;
}

SLOW_PATH bool body_holds(jvm_handle jvm, __u64 body, __u64 pc)
{
    __u64 cold_start;

    if (pc >= jvm_word(jvm, body + LAYOUT(jvm).at.body_start) &&
        pc < jvm_word(jvm, body + LAYOUT(jvm).at.body_warm_end))
        return true;
    cold_start = jvm_word(jvm, body + LAYOUT(jvm).at.body_cold_start);
    return cold_start && pc >= cold_start && pc < jvm_word(jvm, body + LAYOUT(jvm).at.body_end);
}

/* The J9JITExceptionTable of the compiled method that holds pc, or 0. A bucket is one, or points at several.
 */
SLOW_PATH __u64 find_body(jvm_handle jvm, __u64 pc)
{
    __u64 cache = find_code_cache(jvm, pc), place, entry;

    if (!cache)
        return 0;
    place = jvm_word(jvm, cache + LAYOUT(jvm).at.code_buckets) +
            ((pc - jvm_word(jvm, cache + LAYOUT(jvm).at.code_low)) >> BUCKET_SHIFT) * WORD;
    entry = jvm_word(jvm, place);
    place = entry & BUCKET_IS_LAST ? place : entry;
    for (int i = 0; place && i < BUCKET_LENGTH_LIMIT; i++, place += WORD) {
        entry = jvm_word(jvm, place);
        if (body_holds(jvm, entry & ~(__u64)BUCKET_IS_LAST, pc))
            return entry & ~(__u64)BUCKET_IS_LAST;
        if (entry & BUCKET_IS_LAST)
            break;
    }
    return 0;
}

/* Returns the bits of a union frame_facts. */
SLOW_PATH __u64 describe_pc(jvm_handle jvm, __u64 pc)
{
    __u64 body = find_body(jvm, pc);
    __u64 words = jvm_word(jvm, body + LAYOUT(jvm).at.body_frame_words);
    union method_facts method = {.bits =
                                     describe_method(jvm, jvm_word(jvm, body + LAYOUT(jvm).at.body_method))};
    union frame_facts facts = {.detail = words, .kind = RAW_COMPILED};

    if (!body || !method.bits || words != facts.detail)
        return 0;
    facts.fingerprint = mix(mix(method.bits, body), jvm_word(jvm, body + LAYOUT(jvm).at.body_start) ^
                                                        jvm_word(jvm, body + LAYOUT(jvm).at.body_end) << 32);
    return facts.bits;
}
