/* A running JVM, whatever its make. Each runtime's folder fills in one struct runtime_kind, and nothing else
 * knows its symbols or layouts. A class is known by its address. */
#pragma once

#include "graph/marker.h"
#include "runtime/finalizers.h"
#include "runtime/heartbeat.h"
#include "runtime/loaded.h"

struct groundwork;
struct tracer_options;

struct runtime {
    const struct runtime_kind *kind;
    struct process *process;
    /* The rest is known once its layout has been read. */
    char *main_class; /* or the jar; NULL if it is unknown */
    const char *version, *collector;
    uint64_t heap_max_bytes, metaspace_limit; /* the second is 0 if there is none */
    uint64_t heap_low, heap_high;             /* 0 if its objects cannot be read */
    bool moves_objects_unseen;                /* while the program runs, so no list of them can be walked */
    bool registers_at_once;     /* no collection can come between a finalizable object's probe and its list */
    bool lists_at_once;         /* a reading of its lists must fit between two collections */
    bool starts_finalizer_late; /* once it has work for it */
    struct code_reader code;
};

/* What is read of objects is only true if no collection ran meanwhile. */
struct heap_activity {
    uint32_t collections; /* changes with each */
    bool in_pause;
    bool has_ended;
};

struct thread_label {
    const char *pattern, *group; /* see names_pattern(); the group may be NULL */
};

/* The JDK's own account of its direct buffers, in java.nio.Bits. Start with zeroes. */
struct direct_buffers {
    uint64_t klass;
    uint64_t capacity, limit; /* in bytes */
};

/* Strings that come back are the caller's to free, and NULL if they are unreadable. */
struct runtime_kind {
    const char *allocator_library; /* the one that calls malloc for it */

    /* Gives one with no layout, for which only the next four work. */
    struct runtime *(*peek)(struct process *process, GError **error);
    void (*free)(struct runtime *runtime);
    /* False once anything that was needed has turned out to be missing. */
    bool (*check)(const struct runtime *runtime, GError **error);
    bool (*has_started)(struct runtime *runtime);
    char *(*read_main_class)(struct runtime *runtime);

    /* One of these two reads the layout. The first needs no symbols. The second decides what the probes can
     * do, and plans them unless the kernel gave a `refusal`. */
    bool (*read_layout)(struct runtime *runtime, GError **error);
    bool (*plan_probes)(struct runtime *runtime, const struct tracer_options *options, const GError *refusal,
                        struct names *names, struct groundwork *groundwork, GError **error);

    /* After read_layout. Its strings go into `names`. NULL on failure, with no error if the client gave up.
     */
    struct heap_survey *(*survey)(struct runtime *runtime, struct names *names,
                                  const struct marking_client *client, GError **error);

    /* Any thread may call these. */
    char *(*class_name)(const struct runtime *runtime, uint64_t klass);
    uint64_t (*superclass)(const struct runtime *runtime, uint64_t klass);
    uint32_t (*class_fingerprint)(const struct runtime *runtime, uint64_t klass);
    /* Optional: the resource that its finalize() closes, and a constructor's signature, such as "(I)V". */
    bool (*class_owns)(const struct runtime *runtime, uint64_t klass, enum handle_space *space);
    char *(*constructor_signature)(const struct runtime *runtime, const struct raw_frame *constructor);

    /* Objects are read from copies of the heap, which last until `forget_heap`. */
    struct heap_activity (*heap_activity)(const struct runtime *runtime);
    void (*forget_heap)(struct runtime *runtime);
    uint64_t (*class_of)(struct runtime *runtime, uint64_t object);
    /* Leaves them as they are until the JDK has made one. */
    void (*read_direct_buffers)(struct runtime *runtime, struct direct_buffers *buffers);

    /* The JVM's own count of the objects that wait, read once with no regard for collections. */
    uint64_t (*queue_length)(struct runtime *runtime);
    /* Appends a struct finalizer for each object whose finalize() has not been called, starting behind
     * `after`, or anew if that is 0. It stops at `limit` if it can go on from there after a collection. */
    enum list_walk (*list_unfinalized)(struct runtime *runtime, uint64_t after, guint limit, GArray *found);
    /* 0 if there is none. */
    uint64_t (*find_finalizer)(struct runtime *runtime, enum finalizer_role role);
    bool (*is_still_finalizer)(struct runtime *runtime, uint64_t thread, enum finalizer_role role);
    /* While a full collection `is_marking`, headers mean nothing. */
    void (*look_at_finalizer)(struct runtime *runtime, uint64_t thread, bool is_marking,
                              struct finalizer_look *look);

    /* Each as a uint64_t: the same that its probe sees started. */
    GArray *(*list_threads)(const struct runtime *runtime);
    pid_t (*thread_id)(const struct runtime *runtime, uint64_t thread); /* in the JVM's own pid namespace */
    void (*read_thread_names)(struct runtime *runtime, uint64_t thread, char **name, char **group);
    uint64_t (*allocated_bytes)(const struct runtime *runtime);  /* by the threads that are alive */
    struct heartbeat (*find_heartbeat)(struct runtime *runtime); /* optional */

    /* It takes a read for each class. False if an unloading seems to have got in the way. */
    bool (*list_loaded)(struct runtime *runtime, struct loaded *loaded);
    /* Appends a struct memory_range for each known place of code, stacks or metadata. */
    void (*list_ranges)(const struct runtime *runtime, GArray *ranges);
};

extern const struct runtime_kind HOTSPOT, OPENJ9;

/* With no layout: enough to ask whether it has started, and what it runs. */
struct runtime *runtime_peek(pid_t pid, GError **error);

/* The same, once it has started. */
struct runtime *runtime_await(pid_t pid, GError **error);

/* For surveys and accounts. */
struct runtime *runtime_open(pid_t pid, GError **error);
void runtime_free(struct runtime *runtime);

/* Whether it has yet to start, for all that can be read of it. */
static inline bool runtime_is_starting(struct runtime *runtime)
{
    return !runtime->kind->has_started(runtime) && runtime->kind->check(runtime, NULL);
}

/* One for each, to be freed. It has no pattern if a collection was in the way. */
struct thread_label *runtime_label_threads(struct runtime *runtime, const GArray *threads,
                                           struct names *names);
