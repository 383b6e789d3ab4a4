/* The classes and class loaders that a JVM has now, dead ones included until it unloads them. */
#pragma once

#include "hotspot/jvm.h"

struct loaded {
    GHashTable *classes; /* Klass -> the Symbol of its name */
    GHashTable *loaders; /* of ClassLoaderData, but for those that only hold a hidden class */
    GArray *metadata;    /* uint64_t: addresses all over the metaspace, in ascending order */
};

/* It takes a read for each class. False if an unloading seems to have got in the way. */
bool loaded_read(struct jvm *jvm, struct loaded *loaded);
void loaded_clear(struct loaded *loaded);
