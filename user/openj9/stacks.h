/* Copies and walks a Java stack from outside, with its thread left running. */
#pragma once

#include "openj9/threads.h"

struct stack_frame {
    uint64_t end; /* where its caller's words begin */
    struct raw_frame raw;
};

struct stack_copy {
    uint64_t low, base; /* the address of the first word, and of the end */
    uint64_t top;       /* the words below are known to be stale */
    GArray *words;      /* uint64_t, from the top of the stack or, if that is unknown, from its limit */
    GArray *frames;     /* struct stack_frame, innermost first */
    enum walk_end end;
    bool is_running;
    uint64_t registers[SAMPLED_REGISTERS]; /* in which compiled code may have objects */
};

struct stack_reader;

struct stack_reader *stack_reader_new(const struct j9 *jvm);
void stack_reader_free(struct stack_reader *reader);

/* The result is the reader's, until its next call. Only with `may_sample` does a thread that runs get frames:
 * a sample of its registers takes a privilege, and some milliseconds. */
const struct stack_copy *stack_copy_thread(struct stack_reader *reader, uint64_t thread, bool may_sample);

/* Of a J9VMContinuation: a virtual thread's stack, or its carrier's while it is mounted. */
const struct stack_copy *stack_copy_continuation(struct stack_reader *reader, uint64_t continuation);

/* Adds the frames to the last copy, which takes reads of the JVM's code. */
void stack_copy_walk(struct stack_reader *reader);
