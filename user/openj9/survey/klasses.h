/* The loaded classes, and where their objects have references. Each is read when it is first needed. */
#pragma once

#include "graph/kinds.h"
#include "openj9/vm.h"

enum klass_form {
    FORM_UNREAD,
    FORM_DAMAGED,
    FORM_INSTANCE,
    FORM_MIRROR, /* java.lang.Class */
    FORM_LOADER,
    FORM_OBJECT_ARRAY,
    FORM_PRIMITIVE_ARRAY,
};

struct loader {
    bool is_built_in;
    GPtrArray *klasses;
};

/* Slots outside the heap, of a word each, that one field stands for. */
struct static_run {
    const struct field *field;
    uint64_t first;
    uint32_t count;
};

struct klass {
    const struct kind *kind;
    enum klass_form form;
    int32_t shape;
    uint32_t span;     /* to the end of its last reference */
    uint32_t *offsets; /* of each of the kind's fields; 0 for that of a loader's classes */
    struct loader *loader;
    uint64_t mirror; /* as of `mirror_epoch` */
    uint32_t mirror_epoch;
    bool may_chain, is_latest_copy;
    uint64_t address;
    const char *name;
    GArray *statics; /* struct static_run, its constants included */
};

enum {
    KLASSES_AT_HAND = 1024
};

struct klasses {
    struct klass *at_hand[KLASSES_AT_HAND];
    const struct j9 *jvm;
    struct j9 declared; /* a view, whose copies are newer than every class in `all` */
    struct names *names;
    struct kinds *kinds;
    GHashTable *by_address, *loaders;
    GPtrArray *all;
    guint listed; /* the first of `all`, in the order of compare_class_names() */
};

void j9_klasses_init(struct klasses *klasses, const struct j9 *jvm, struct names *names);
void j9_klasses_clear(struct klasses *klasses);

/* Forgets those that it has, as a collection may have unloaded any. False if that got in the way. */
bool j9_klasses_list(struct klasses *klasses);

/* NULL if no class lies there. */
struct klass *j9_klasses_find(struct klasses *klasses, uint64_t address);
struct klass *j9_klasses_find_and_read(struct klasses *klasses, uint64_t address);

/* With its form, which is not FORM_DAMAGED. */
static inline struct klass *j9_klasses_of_object(struct klasses *klasses, uint64_t address)
{
    struct klass *klass = klasses->at_hand[address / (HEADER_FLAGS + 1) % KLASSES_AT_HAND];

    return klass && klass->address == address ? klass : j9_klasses_find_and_read(klasses, address);
}

const GArray *j9_klasses_statics(struct klasses *klasses, struct klass *klass);
