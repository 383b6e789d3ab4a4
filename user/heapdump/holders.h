/* What holds the objects of one finding: its paths, counted. */
#pragma once

#include "heapdump/shapes.h"

struct path {
    const struct shape *shape;
    const char *class_name; /* of the objects at its end */
    uint32_t count;
    uint32_t example;           /* one of them */
    struct dump_thread *thread; /* at the example's root, or NULL */
};

struct holders {
    uint32_t tracked, absent, unreached;
    uint32_t only_finalizer; /* reached, but only from a Finalizer that is not queued */
    GArray *paths;           /* struct path: the commonest few, in that order */
    uint32_t other_paths, on_other_paths;
};

/* `nodes` is of uint32_t, with NO_NODE for an object that the dump lacks. */
void holders_init(struct holders *holders, const struct search *search, struct shapes *shapes,
                  const GArray *nodes);
void holders_clear(struct holders *holders);
