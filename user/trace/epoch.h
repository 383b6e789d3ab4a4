/* A stretch of time in which no object moves, so that the heap and the tables can be read as one. */
#pragma once

#include "runtime/runtime.h"
#include "trace/probes.h"

struct epoch {
    const volatile struct state *state;
    struct runtime *runtime;
    uint32_t passes, collections;
    uint64_t program_clock; /* a concurrent collector changes the meaning of references in any pause */
    bool is_concurrent;
    bool is_marking; /* a full collection has begun: mark words mean nothing */
};

/* Whether a concurrent collector has moved objects whose entries do not say so yet. */
bool epoch_objects_are_moving(const volatile struct state *state);

/* False while objects are moving, or could move unseen. */
bool epoch_begin(struct epoch *epoch, const struct probes *probes, struct runtime *runtime);

/* Whether what was read, and any bookmark that was set, since the beginning can be trusted. */
bool epoch_holds(const struct epoch *epoch);

/* A bookmark has the probes follow an object for us. Its address becomes 0 when the object dies. */
enum bookmark {
    BOOKMARK_LIST_EVEN,
    BOOKMARK_LIST_ODD,
    BOOKMARK_FINALIZING,
};

void bookmark_set(struct probes *probes, enum bookmark bookmark, uint64_t address);
uint64_t bookmark_address(const struct probes *probes, enum bookmark bookmark);
