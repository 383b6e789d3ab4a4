/* Look-ups by a dump's 64-bit ids. */
#pragma once

#include <stdint.h>

#include "base/hash.h"

#define NO_NODE UINT32_MAX

/* A table whose keys are ids. A file cannot choose them so that they collide. */
static inline GHashTable *id_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_number, NULL, NULL, free_value);
}

static inline gpointer id_table_get(GHashTable *table, uint64_t id)
{
    return g_hash_table_lookup(table, GSIZE_TO_POINTER(id));
}

static inline void id_table_set(GHashTable *table, uint64_t id, gconstpointer value)
{
    g_hash_table_insert(table, GSIZE_TO_POINTER(id), (gpointer)value);
}

/* Numbers the objects from 0 in the order of their ids, for little more than the 8 bytes of each. */
struct id_index {
    GArray *ids; /* uint64_t: append to it, then seal */
    struct id_region *regions;
    guint region_shift, alignment_shift;
    GArray *buckets; /* struct id_bucket */
};

void id_index_init(struct id_index *index);
void id_index_clear(struct id_index *index);
void id_index_seal(struct id_index *index);
uint32_t id_index_find(const struct id_index *index, uint64_t id);

/* Brings what finding these ids will read into the cache, so that their misses overlap. */
void id_index_prefetch(const struct id_index *index, const uint64_t *wanted, guint count);
