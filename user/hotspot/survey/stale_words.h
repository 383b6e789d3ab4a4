/* The words of a stack that the collector does not update. They go on pointing where an object once was, and
 * in time another is made there. */
#pragma once

#include "hotspot/jvm.h"

struct stack_frame {
    uint64_t sp, end;    /* `end` is where its caller's words begin */
    uint64_t link;       /* where it has saved its caller's frame pointer */
    uint64_t locals_end; /* of an interpreted frame, whose first local is the highest */
    uint64_t pushed_to;  /* the last argument of an interpreted frame's call; 0 if it makes none */
    struct raw_frame raw;
};

struct stale_words;

struct stale_words *stale_words_new(const struct jvm *jvm);
void stale_words_free(struct stale_words *stale);

/* A stack that stands still, or one chunk of it. */
struct still_stack {
    const GArray *frames;   /* innermost first */
    struct raw_frame inner; /* what the first has called, in another chunk; all 0 if nothing */
};

/* `owner` is the first frame that ends above the slot. False where the frames' maps do not tell. */
bool word_is_stale(struct stale_words *stale, const struct still_stack *stack, guint owner, uint64_t slot,
                   bool is_half);
