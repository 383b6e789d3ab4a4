/* The classes and fields that the JVM itself uses, from the constant pool that it keeps for them. */
#pragma once

#include "openj9/vm.h"

GHashTable *known_read(const struct j9 *jvm);

/* A class by "java/lang/Thread", or the offset of a field by "java/lang/Thread.name". 0 if it has none. */
static inline uint64_t known_value(GHashTable *known, const char *name)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(known, name));
}
