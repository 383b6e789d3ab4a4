/* Where paths begin, and the threads that some of them belong to. */
#pragma once

#include "heapdump/graph.h"

/* Of two equally short paths, the one whose root comes first here is taken. */
enum root_kind {
    ROOT_THREAD,
    ROOT_CLASS, /* one that is never unloaded: its static fields count as roots themselves */
    ROOT_LOCAL,
    ROOT_JNI_LOCAL,
    ROOT_GLOBAL,
    ROOT_OTHER,
    /* Only for what none of the above reaches: */
    ROOT_FINALIZER_QUEUE,
    ROOT_FINALIZER, /* not yet queued */
    ROOT_KIND_COUNT
};

struct dump_thread {
    bool is_virtual;
    uint64_t name_id, name_bytes_id; /* masked; both 0 if it has no name */
    char *name;                      /* NULL until dump_names_read() */
    const GPtrArray *frames;
    struct dump_thread *mounted; /* the virtual thread that owns the first `mounted_frames` of those */
    guint mounted_frames;
};

struct root {
    enum root_kind kind;
    uint32_t node;
    struct dump_thread *thread; /* or NULL */
    const struct frame *frame;  /* or NULL */
};

struct roots {
    GArray *list; /* struct root; none of a finalizer's kind */
    GPtrArray *threads;
    bool omit_unmounted; /* the locals of unmounted virtual threads are missing, as on JDK 21 (JDK-8299426) */
};

/* Needs the graph's ids. */
void roots_init(struct roots *roots, const struct graph *graph);
void roots_clear(struct roots *roots);
