/* The classes and class loaders that a JVM has now, dead ones included until it unloads them. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "accounts/kinds.h"

struct loaded {
    GHashTable *classes; /* address -> the mark that its probe takes */
    GHashTable *loaders; /* but for those that only hold a hidden class */
    GArray *metadata;    /* uint64_t: addresses all over a metaspace of unknown bounds, in ascending order */
};

struct memory_range {
    uint64_t low, high;
    enum memory_part part;
};

struct loaded loaded_new(void);
void loaded_clear(struct loaded *loaded);

void memory_range_add(GArray *ranges, uint64_t low, uint64_t high, enum memory_part part);
