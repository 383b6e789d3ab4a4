/* From raw frames to the stack that Throwable would give. Code that was freed since the walk gives an unknown
 * frame, never another method's name. */
#pragma once

#include "base/names.h"
#include "bpf/contract.h"
#include "target/process.h"

struct raw_stack {
    const struct raw_frame *frames;
    size_t depth;
    enum walk_end end;
    bool top_is_approximate; /* the first Java frame may have no debug information at its pc */
    bool top_allocates;      /* rather than calls */
    /* Optional: the count of the JVM's frees of classes, and its value at the walk. */
    const volatile __u64 *generation;
    uint64_t walked_in;
};

enum {
    INLINE_DEPTH_LIMIT = 128
};

/* The methods of one raw frame, innermost first. */
struct inlining {
    const struct frame *frames[INLINE_DEPTH_LIMIT];
    size_t count;
    bool is_guess;
    bool misplaces_allocations; /* its compiler may give one the position of another inlined method */
};

/* A runtime's part. */
struct code_reader {
    const void *jvm;
    const struct process *process;
    /* False if the code is gone. With `may_guess`, a position near the pc will do. */
    bool (*name_java)(const void *jvm, struct names *names, const struct raw_stack *stack,
                      const struct raw_frame *raw, bool may_guess, struct inlining *inlining);
    const struct frame *(*name_stub)(const void *jvm, struct names *names,
                                     uint64_t pc); /* if it records any */
};

struct symboliser;

/* `full_frames` adds hidden, stub and native frames. */
struct symboliser *symboliser_new(struct code_reader code, struct names *names, bool full_frames);
void symboliser_free(struct symboliser *symboliser);

/* The caller frees the array of frames. The optional flag is only ever raised. */
struct stack symbolise(struct symboliser *symboliser, const struct raw_stack *raw, bool *top_is_guess);

uint64_t symboliser_unknown_frames(const struct symboliser *symboliser);
