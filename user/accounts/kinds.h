/* One row for each thing that can run out, and for each kind of handle that uses it up. The ledger, the
 * judge, captures and the outputs loop over these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of two that run out together, the earlier is the more telling. */
enum account_kind {
    ACCOUNT_HEAP,
    ACCOUNT_FINALIZER_QUEUE,
    FIRST_GAUGED_ACCOUNT, /* any reading examines these: see gauges.h */
    ACCOUNT_DIRECT_MEMORY = FIRST_GAUGED_ACCOUNT,
    ACCOUNT_ZLIB_STREAMS,
    ACCOUNT_DESCRIPTORS,
    ACCOUNT_THREADS,
    FIRST_MAPPED_ACCOUNT, /* these take longer to read */
    ACCOUNT_CLASSES = FIRST_MAPPED_ACCOUNT,
    ACCOUNT_MAPPINGS,
    ACCOUNT_NATIVE_MEMORY,
    ACCOUNT_PROCESS_MEMORY,
    ACCOUNTS,
};

/* One for each enum handle_space, in its order. */
enum resource {
    RESOURCE_NONE,
    FIRST_RESOURCE,
    RESOURCE_MEMORY = FIRST_RESOURCE,
    RESOURCE_ZLIB,
    RESOURCE_DESCRIPTOR,
    RESOURCE_MALLOC,
    RESOURCE_MAPPING,
    RESOURCE_THREAD,
    RESOURCE_CLASS,
    RESOURCE_COUNT,
};

/* The Java objects that stand for a resource. A survey counts them. */
enum wrapper {
    WRAPPER_NONE,
    WRAPPER_BUFFER,
    WRAPPER_STREAM,
    WRAPPER_DESCRIPTOR,
    WRAPPER_MAPPING,
    WRAPPER_LOADER,
    WRAPPER_CLASS,
    WRAPPERS,
};

/* The process's resident memory. */
enum memory_part {
    MEMORY_HEAP,
    MEMORY_METASPACE,
    MEMORY_CODE,
    MEMORY_STACKS,
    MEMORY_DIRECT,
    MEMORY_FILES,
    MEMORY_REST,
    MEMORY_PARTS,
};

/* What releases a resource in a healthy program. */
enum releasing {
    BY_THE_PROGRAM,
    BY_ANY_COLLECTION,
    BY_OLD_COLLECTION,
};

struct account_row {
    const char *name;
    const char *title; /* in a sentence; a plural unless it is in bytes */
    const char *limit; /* what it reaches */
    double floor;      /* the least rise that matters */
    double patience_s; /* for which it must grow, if no site is to blame */
    bool is_in_bytes;
    bool warms_up; /* it grows in any JVM that has just started */
    bool takes_memory;
    enum releasing releasing;
    enum wrapper wrapper;
    double per_class; /* the most that a start-up takes for each class that it loads */
};

struct resource_row {
    const char *key;
    const char *noun;    /* after "lines for" */
    const char *subject; /* starts a sentence */
    enum account_kind account;
    bool has_sizes; /* its total is in bytes, and not in handles */
    bool has_close;
    bool is_lent; /* by pools */
};

struct handle_row {
    const char *class_name;
    const char *noun, *held, *released; /* as in "3 streams still open, 9 closed by the program" */
    enum resource resource;
    enum account_kind account;
    enum wrapper wrapper;
    bool is_measured;   /* else its bytes are nominal */
    double floor_bytes; /* the least rise of a site that matters */
};

#define DIRECT_BUFFER_CLASS "java.nio.DirectByteBuffer"
#define UNSAFE_MALLOC_CLASS "<malloc in Unsafe>"

const struct account_row *account_row(enum account_kind kind);
const struct resource_row *resource_row(enum resource resource);
const char *wrapper_word(enum wrapper wrapper);
const char *memory_part_word(enum memory_part part);

/* By enum handle_kind, and then those that a stack tells apart. NULL past the last. */
const struct handle_row *handle_row(unsigned index);

/* The one of that name, or else the resource's first. RESOURCE_NONE has one too, for objects. */
const struct handle_row *handle_row_of(enum resource resource, const char *class_name);

/* Whether the handles of two rows add up. */
bool handle_rows_are_alike(const struct handle_row *a, const struct handle_row *b);

/* By a class's own name; WRAPPER_NONE for most. */
enum wrapper wrapper_named(const char *class_name);
