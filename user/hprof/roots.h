/* Where paths begin, and the threads that some of them belong to. */
#pragma once

#include "graph/paths.h"
#include "hprof/objects.h"

struct dump_thread {
    bool is_virtual;
    uint64_t name_id,
        name_bytes_id; /* masked; both 0 if it has no name, and the same where that is a char[] */
    char *name;        /* NULL until dump_names_read() */
    const GPtrArray *frames;
    struct dump_thread *mounted; /* the virtual thread that owns the first `mounted_frames` of those */
    guint mounted_frames;
};

struct dump_root {
    enum root_kind kind;
    uint32_t node;
    struct dump_thread *thread; /* or NULL */
    const struct frame *frame;  /* or NULL */
};

struct dump_roots {
    GArray *list; /* struct dump_root; none of a class */
    GPtrArray *threads;
    bool omit_unmounted; /* see struct heap_survey */
};

/* Needs the objects' ids. */
void dump_roots_init(struct dump_roots *roots, const struct dump_objects *objects);
void dump_roots_clear(struct dump_roots *roots);
