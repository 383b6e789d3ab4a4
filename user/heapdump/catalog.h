/* The first pass over a dump: its classes, stacks and roots, and which objects exist. */
#pragma once

#include "base/names.h"
#include "heapdump/hprof.h"
#include "heapdump/ids.h"

enum {
    CATALOG_MOST_OBJECTS = 1 << 30
};

/* A way for one object to refer to another. */
struct dump_field {
    const struct dump_class *owner; /* that declares it */
    const char *name;
    enum hprof_type type;
    bool is_static;
    bool is_weak;   /* keeps nothing alive */
    uint64_t value; /* of a static field */
};

struct dump_slot {
    const struct dump_field *field;
    uint32_t offset;
};

struct dump_class {
    const char *name; /* as Java spells it */
    uint32_t number;  /* in catalog.classes */
    uint64_t id, super_id, loader_id;
    GArray *fields;            /* struct dump_field: its own instance fields */
    GArray *statics;           /* struct dump_field: the references of the class object, its loader too */
    struct dump_field element; /* stands for every index of an array */

    /* Once catalog_lay_out() has succeeded: */
    GArray *slots; /* struct dump_slot: an instance's references, the inherited ones too */
    const struct dump_class *super;
    uint32_t size;
};

struct catalog {
    struct input *input;
    uint64_t address_mask;
    struct names *names;
    GHashTable *symbols, *class_names, *names_by_class, *names_by_serial, *classes_by_id, *frames, *traces;
    GPtrArray *classes; /* struct dump_class; the first stands for any that the dump leaves out */
    struct dump_class *primitive_arrays[HPROF_TYPE_COUNT];
    GArray *roots;         /* struct hprof_root */
    struct id_index index; /* of masked ids */
};

/* NULL on failure, which is left in the input. */
struct catalog *catalog_read(struct input *input, uint64_t address_mask);
void catalog_free(struct catalog *catalog);

/* Fails the input unless the class's instances have this size. */
bool catalog_lay_out(struct catalog *catalog, struct dump_class *class, uint32_t size);

/* struct frame, innermost first. NULL if there is no such trace. */
const GPtrArray *catalog_trace(const struct catalog *catalog, uint32_t serial);

/* Where instances have the field that `owner`, a JDK class, declares, or -1. */
int dump_class_slot(const struct dump_class *class, const char *owner, const char *name);

bool dump_field_is(const struct dump_field *field, const char *owner, const char *name);
