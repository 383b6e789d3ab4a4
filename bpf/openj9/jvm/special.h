/* The frames that the interpreter makes, and what their flags say of a compiled caller. */
#pragma once

#include "bpf/openj9/jvm/cursor.h"

/* What a pc of at most LAST_SPECIAL_PC means. `literals` then counts the bytes that were pushed on the frame.
 */
enum special_pc {
    PC_END,
    PC_GENERIC,
    PC_METHOD,
    PC_INTERNAL_NATIVE,
    PC_RESOLVE = 5, /* a helper of compiled code made it */
    PC_COMPILED_JNI,
    PC_JNI,
    PC_METHOD_TYPE,
    LAST_SPECIAL_PC = 16,
};

enum {
    LINK_FLAGS, /* not in a plain bytecode frame */
    LINK_LITERALS,
    LINK_PC,
    LINK_ARGUMENT,
    LINK_WORDS,
};

enum {
    ARGUMENT_TAGS = 3,
    FRAME_IS_INVISIBLE = 2,
    /* Flags of a frame whose caller is compiled: */
    FROM_HELPER = 0x80000,
    FROM_COMPILED_CALL = 0x10000000,
    FROM_COMPILED_JNI = 0x20000000,
    FROM_COMPILED = 0x70080000,
    HELPER_SHIFT = 20,
    HELPER_MASK = 0x1f,
    INVOKE_BYTES = 3,
};

enum helper {
    HELPER_STATIC = 1,
    HELPER_SPECIAL,
    HELPER_DATA,
    HELPER_LOOKUP,
    HELPER_VIRTUAL,
    HELPER_INTERFACE,
    HELPER_STACK_OVERFLOW,
    HELPER_RECOMPILATION = 9,
    HELPER_FAILED_LOCK = 16,
    HELPER_CATCH,
};
