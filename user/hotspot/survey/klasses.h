/* The loaded classes, and where their objects have references. Each is read when it is first needed. */
#pragma once

#include "graph/kinds.h"
#include "hotspot/survey/class_roll.h"

enum klass_form {
    FORM_UNREAD,
    FORM_DAMAGED,
    FORM_INSTANCE,
    FORM_MIRROR, /* java.lang.Class */
    FORM_CHUNK,  /* of a virtual thread's stack */
    FORM_OBJECT_ARRAY,
    FORM_PRIMITIVE_ARRAY,
};

struct static_field {
    const struct field *field;
    uint32_t offset;
};

struct klass {
    const struct kind *kind;
    enum klass_form form;
    uint32_t bytes; /* of an instance, or of an array's header */
    uint32_t element_shift;
    uint32_t span;     /* to the end of its last reference */
    uint32_t capacity; /* where a direct buffer's deallocator has it; else 0 */
    uint32_t *offsets; /* of each of the kind's fields */
    const struct loader *loader;
    uint64_t mirror; /* as of `mirror_epoch` */
    uint32_t mirror_epoch;
    bool may_chain;

    uint64_t address, name_symbol, super;
    const char *name;
    uint64_t mirror_slot;
    uint64_t constants_slot; /* as of `constants_epoch` */
    uint32_t constants_epoch;
    bool is_array;
    bool is_latest_copy;
    GArray *statics;
};

enum {
    KLASSES_AT_HAND = 1024
};

struct klasses {
    struct klass *at_hand[KLASSES_AT_HAND];
    struct jvm *jvm;
    struct jvm declared; /* for names and declarations: its copies are newer than every class in `all` */
    struct jvm archived; /* the same for the shared archive, which is dense, and as old as the JVM */
    uint64_t archive_low, archive_high;
    struct names *names;
    struct kinds *kinds;
    struct class_roll roll;
    GHashTable *by_address;
    GPtrArray *all, *built_in;
    struct klass_offsets *offsets;
};

bool klasses_init(struct klasses *klasses, struct jvm *jvm, struct names *names, GError **error);
void klasses_clear(struct klasses *klasses);

/* NULL if no class lies there. */
struct klass *klasses_find(struct klasses *klasses, uint64_t address);
struct klass *klasses_find_and_read(struct klasses *klasses, uint64_t address);

/* Those of built-in loaders, in the order of compare_class_names(). Tell the loaders apart first. */
const GPtrArray *klasses_built_in(struct klasses *klasses);

/* With its form, which is not FORM_DAMAGED. */
static inline struct klass *klasses_of_object(struct klasses *klasses, uint64_t address)
{
    struct klass *klass = klasses->at_hand[(address ^ address >> 10) / 8 % KLASSES_AT_HAND];

    return klass && klass->address == address ? klass : klasses_find_and_read(klasses, address);
}

/* Forgets it if it was unloaded, and returns whether it is still there. */
bool klasses_confirm(struct klasses *klasses, struct klass *klass);

/* Its `count` static references begin at `first_offset` in its mirror. Gives struct static_field. */
const GArray *klasses_statics(struct klasses *klasses, struct klass *klass, uint32_t first_offset,
                              uint32_t count);

/* The slot of the array with its strings and other constants, or 0. */
uint64_t klasses_constants_slot(const struct klasses *klasses, const struct klass *klass);
