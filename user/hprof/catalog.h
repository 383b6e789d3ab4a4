/* The first pass over a dump: its classes, stacks and roots, and which objects exist. */
#pragma once

#include "graph/kinds.h"
#include "hprof/hprof.h"
#include "hprof/ids.h"

enum {
    CATALOG_MOST_OBJECTS = 1 << 30
};

struct dump_field {
    const char *name;
    enum hprof_type type;
};

/* A reference of an instance, or of a class object. */
struct dump_slot {
    const struct field *field;
    union {
        uint32_t offset;
        uint64_t value;
    };
};

struct dump_class {
    const char *name; /* as Java spells it */
    uint32_t number;  /* in catalog.classes */
    uint64_t id, super_id, loader_id;
    GArray *fields;  /* struct dump_field: its own instance fields */
    GArray *statics; /* struct dump_slot: the references of the class object, its loader too */
    uint32_t static_bytes, static_references;
    uint32_t element_bytes; /* of a primitive array */

    /* Once catalog_lay_out() has succeeded: */
    const struct kind *kind;
    GArray *slots; /* struct dump_slot: an instance's references, the inherited ones too */
    uint32_t size;
};

struct catalog {
    struct input *input;
    uint64_t address_mask;
    struct names *names;
    struct kinds *kinds;
    const struct kind *class_kind;
    uint64_t slots; /* of all classes */
    GHashTable *symbols, *names_by_class, *names_by_serial, *classes_by_id, *frames, *traces;
    GPtrArray *classes; /* struct dump_class; the first stands for any that the dump leaves out */
    struct dump_class *primitive_arrays[HPROF_TYPE_COUNT];
    GArray *roots;         /* struct hprof_root */
    struct id_index index; /* of masked ids */
};

/* NULL on failure, which is left in the input. */
struct catalog *catalog_read(struct input *input, uint64_t address_mask, struct names *names);
void catalog_free(struct catalog *catalog);

/* A failure is left in the input. */
bool catalog_lay_out(struct catalog *catalog, struct dump_class *class);

/* struct frame, innermost first. NULL if there is no such trace. */
const GPtrArray *catalog_trace(const struct catalog *catalog, uint32_t serial);

/* Where instances have the field that `owner`, a JDK class, declares, or -1. */
int dump_class_slot(const struct dump_class *class, const char *owner, const char *name);
