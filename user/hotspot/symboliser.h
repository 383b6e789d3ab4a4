/* From raw frames to the stack that Throwable would give. Code that was freed since the walk gives an unknown
 * frame, never another method's name. */
#pragma once

#include "base/names.h"
#include "hotspot/jvm.h"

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

struct symboliser;

/* `full_frames` adds hidden, stub and native frames. */
struct symboliser *symboliser_new(const struct jvm *jvm, struct names *names, bool full_frames);
void symboliser_free(struct symboliser *symboliser);

/* The caller frees the array of frames. The optional flag is only ever raised. */
struct stack symbolise(struct symboliser *symboliser, const struct raw_stack *raw, bool *top_is_guess);

uint64_t symboliser_unknown_frames(const struct symboliser *symboliser);
