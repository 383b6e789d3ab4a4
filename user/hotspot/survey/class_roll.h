/* Which classes are loaded as a survey begins, and by whom. Most may be garbage, so it reads little of each.
 */
#pragma once

#include "hotspot/classes.h"

enum {
    MOST_KLASSES = 1 << 20,
};

struct loader {
    uint64_t slot; /* that holds its object */
    bool is_built_in;
};

struct class_roll {
    GHashTable *loader_by_class;
    GHashTable *newest_by_name; /* from a symbol to the class */
    GHashTable *vtables;        /* of the C++ classes that they are of */
    GHashTable *loader_by_data;
    GArray *classes; /* their addresses, the newest first */
    GPtrArray
        *doubtful; /* the loaders that only their object can tell from built-in ones, the newest first */
    guint built_in_unfound; /* at most so many of them are */
    uint32_t head_bytes;    /* of a class, which hold its name, superclass, layout and mirror */
};

/* Clear it even if this fails. */
bool class_roll_read(struct class_roll *roll, struct jvm *jvm, GError **error);
void class_roll_clear(struct class_roll *roll);

/* NULL for a class that came later. */
static inline const struct loader *class_roll_loader(const struct class_roll *roll, uint64_t klass)
{
    return g_hash_table_lookup(roll->loader_by_class, GSIZE_TO_POINTER(klass));
}
