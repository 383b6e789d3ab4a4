/* The records of an HPROF file, as HotSpot's heapDumper.cpp writes them. The file is
 * untrusted: nothing is allocated for a length that it only claims. */
#pragma once

#include "hprof/input.h"

enum hprof_type {
    HPROF_OBJECT = 2,
    HPROF_BOOLEAN = 4,
    HPROF_CHAR,
    HPROF_FLOAT,
    HPROF_DOUBLE,
    HPROF_BYTE,
    HPROF_SHORT,
    HPROF_INT,
    HPROF_LONG,
    HPROF_TYPE_COUNT
};

enum hprof_root_kind {
    HPROF_ROOT_JNI_GLOBAL = 1,
    HPROF_ROOT_JNI_LOCAL,
    HPROF_ROOT_JAVA_FRAME,
    HPROF_ROOT_NATIVE_STACK,
    HPROF_ROOT_STICKY_CLASS,
    HPROF_ROOT_THREAD_BLOCK,
    HPROF_ROOT_MONITOR,
    HPROF_ROOT_THREAD,
    HPROF_ROOT_UNKNOWN = 0xff,
};

struct hprof_root {
    uint64_t id;
    enum hprof_root_kind kind;
    uint32_t thread; /* its serial number, or 0 */
    uint32_t place;  /* a local's depth in the stack, or the serial number of a thread's trace */
};

struct hprof_frame {
    uint64_t id, method_name, file_name;
    uint32_t class_serial;
    int32_t line;
};

struct hprof_field {
    uint64_t name;
    uint64_t value; /* of a static field */
    enum hprof_type type;
    bool is_static;
};

struct hprof_class {
    uint64_t id, super, loader, signers, protection_domain;
    const GArray *fields; /* struct hprof_field; not the inherited ones */
};

/* Any may be NULL. Pointers are valid during the call, and lists of ids are still big-endian. */
struct hprof_visitor {
    void (*symbol)(void *context, uint64_t id, const uint8_t *text, size_t length);
    void (*class_name)(void *context, uint32_t serial, uint64_t id, uint64_t name);
    void (*frame)(void *context, const struct hprof_frame *frame);
    void (*trace)(void *context, uint32_t serial, const uint8_t *frame_ids, uint32_t count);
    void (*root)(void *context, const struct hprof_root *root);
    void (*class)(void *context, const struct hprof_class *class);
    void (*instance)(void *context, uint64_t id, uint64_t class_id, const uint8_t *values, uint32_t size);
    void (*object_array)(void *context, uint64_t id, uint64_t class_id, uint32_t length);
    void (*elements)(void *context, const uint8_t *ids, uint32_t count); /* the next of the latest array */
    /* A long one comes with only its first bytes. */
    void (*primitive_array)(void *context, uint64_t id, enum hprof_type type, uint32_t length,
                            const uint8_t *values, uint32_t size);
    bool (*has_enough)(void *context); /* asked between records */
};

/* 0 for what is no type. */
guint hprof_type_size(const struct input *input, guint type);

/* Each starts from the beginning, and leaves a failure in the input, as a visitor may. */
bool hprof_read_time(struct input *input, int64_t *unix_ms);
bool hprof_visit(struct input *input, const struct hprof_visitor *visitor, void *context);

static inline uint64_t hprof_id_at(const struct input *input, const uint8_t *ids, size_t i)
{
    return input->id_size == 8 ? big_endian(ids + i * 8, 8) : big_endian(ids + i * 4, 4);
}
