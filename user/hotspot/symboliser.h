/* From raw frames to the stack that Throwable would give. Code that was freed since the walk gives an unknown
 * frame, never another method's name. */
#pragma once

#include "base/names.h"
#include "hotspot/jvm.h"

struct raw_stack {
    const struct raw_frame *frames;
    size_t depth;
    enum walk_end end;
    bool top_is_approximate; /* its pc is not at a call */
    /* Optional: the count of the JVM's frees of classes, and its value at the walk. */
    const volatile __u64 *generation;
    uint64_t walked_in;
};

struct symboliser;

struct symboliser *symboliser_new(const struct jvm *jvm, struct names *names);
void symboliser_free(struct symboliser *symboliser);

/* The caller frees the array of frames. */
struct stack symbolise(struct symboliser *symboliser, const struct raw_stack *raw);

uint64_t symboliser_unknown_frames(const struct symboliser *symboliser);
