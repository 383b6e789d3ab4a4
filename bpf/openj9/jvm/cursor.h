/* Where a stack walk stands, and where one begins. Both sides compile this file, as they do objects.h.
 *
 * A thread's own record of its top frame is only true once it has left Java code in good order. Compiled code
 * calls its quick helpers with no frame, and the interpreter keeps copies of its own. */
#pragma once

#include "bpf/openj9/jvm/frames.h"

#define PC_UNKNOWN (~0ULL) /* somewhere in the cursor's method */

enum {
    INTERPRETER_SEARCH_WORDS = 48 /* below the C frame from which it is entered */
};

struct frame_cursor {
    __u64 sp, pc;
    __u64 literals, argument; /* an interpreted frame's method, and the address of its first argument */
    __u64 j2i;                /* the last word of the next frame that compiled code has called */
    __u64 i2j;                /* the struct i2j_state with which the next run of compiled frames ends */
    __u64 entry;              /* the J9VMEntryLocalStorage of the latest call from C */
    __u64 is_compiled;
};

struct i2j_state {
    __u64 sp, argument, literals, pc;
};

/* How the interpreter's C++ object begins. j9ddr.dat does not have it, so whoever finds one must check it. */
struct interpreter {
    __u64 vm, thread, argument, literals;
};

static inline __attribute__((always_inline)) void start_at_record(jvm_handle jvm, __u64 thread,
                                                                  struct frame_cursor *at)
{
    at->sp = jvm_word(jvm, thread + LAYOUT(jvm).at.thread_sp);
    at->pc = jvm_word(jvm, thread + LAYOUT(jvm).at.thread_pc);
    at->literals = jvm_word(jvm, thread + LAYOUT(jvm).at.thread_literals);
    at->argument = jvm_word(jvm, thread + LAYOUT(jvm).at.thread_first_argument);
    at->j2i = jvm_word(jvm, thread + LAYOUT(jvm).at.thread_j2i_frame);
    at->entry = jvm_word(jvm, thread + LAYOUT(jvm).at.thread_entry);
    at->i2j = at->entry + LAYOUT(jvm).at.entry_i2j;
    at->is_compiled = false;
}

/* The interpreter, helpers and natives that compiled code calls all begin at this place of the C stack. */
static inline __attribute__((always_inline)) __u64 c_stack_of(jvm_handle jvm, const struct frame_cursor *at)
{
    return at->entry ? jvm_word(jvm, at->entry + LAYOUT(jvm).at.entry_c_stack) : 0;
}

/* Each takes the return address just below that place. */
static inline __attribute__((always_inline)) bool is_in_helper(jvm_handle jvm, __u64 caller)
{
    return caller >= LAYOUT(jvm).code.helpers_low && caller < LAYOUT(jvm).code.helpers_high;
}

static inline __attribute__((always_inline)) bool is_in_interpreter(jvm_handle jvm, __u64 caller)
{
    return caller >= LAYOUT(jvm).code.interpreter_low && caller < LAYOUT(jvm).code.interpreter_high;
}

/* From the record of a thread in a helper that has made no frame. */
static inline __attribute__((always_inline)) void start_under_helper(jvm_handle jvm, __u64 thread,
                                                                     struct frame_cursor *at)
{
    at->pc = jvm_word(jvm, thread + LAYOUT(jvm).at.thread_helper_return);
    at->is_compiled = true;
}
