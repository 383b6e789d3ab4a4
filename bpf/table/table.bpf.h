/* The two tables of tracked objects: dense arrays, in chunks that user space adds ahead of need. Any thread
 * may append; only a pass (pass.bpf.h) changes or removes an entry. */
#pragma once

#include "bpf/table/regions.bpf.h"

#define ONE_APPEND (1ULL << 32)

/* Appends check for room before they take a slot, so this many may overshoot together. */
enum {
    APPEND_RACE_MARGIN = 1024
};

struct chunk_map {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct chunk));
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1); /* user space sets it */
    __type(key, __u32);
    __array(values, struct chunk_map);
} chunks SEC(".maps");

static __always_inline struct table *table_state(enum table_index table)
{
    return table == TABLE_OLD ? &state.tables[TABLE_OLD] : &state.tables[TABLE_YOUNG];
}

static __always_inline __u32 table_length(enum table_index table)
{
    return (__u32)table_state(table)->fill;
}

static __always_inline __u32 tracked_entries(void)
{
    return table_entries(table_state(TABLE_YOUNG)) + table_entries(table_state(TABLE_OLD));
}

static __always_inline struct chunk *table_chunk(enum table_index table, __u32 index)
{
    __u32 key = chunk_key(table, index >> CHUNK_SHIFT), only = 0;
    void *map = bpf_map_lookup_elem(&chunks, &key);

    return map ? bpf_map_lookup_elem(map, &only) : NULL;
}

static __always_inline struct region_mask *block_regions(struct chunk *chunk, __u32 index)
{
    return &chunk->regions[index / BLOCK_ENTRIES % CHUNK_BLOCKS];
}

/* Only pauses write to this table, one at a time. */
static __always_inline bool notes_regions(enum table_index table)
{
    return settings.following.chooses_regions && table == TABLE_OLD;
}

static __always_inline void publish_entry(struct entry *slot, const struct entry *entry)
{
    const __u32 rest = __builtin_offsetof(struct entry, id);

    __builtin_memcpy(&slot->id, &entry->id, sizeof(*entry) - rest);
    order_memory();
    slot->address = entry->address;
}

static __always_inline bool table_append(enum table_index table, const struct entry *entry)
{
    /* Otherwise only a pass appends to the old table, and user space keeps out of its way. */
    bool is_shared = table == TABLE_YOUNG || settings.following.keeps_tables_apart;
    struct chunk *chunk;
    __u32 index;

    if (table_length(table) + APPEND_RACE_MARGIN >= table_state(table)->capacity)
        return false;
    index = is_shared ? __sync_fetch_and_add(&table_state(table)->fill, ONE_APPEND + 1)
                      : table_state(table)->fill++;
    chunk = table_chunk(table, index);
    if (chunk) {
        publish_entry(&chunk->entries[index % CHUNK_ENTRIES], entry);
        if (notes_regions(table))
            add_region(block_regions(chunk, index), region_index(entry->address));
    }
    order_memory();
    if (is_shared)
        __sync_fetch_and_add(&table_state(table)->fill, -ONE_APPEND);
    if (index % CHUNK_ENTRIES == CHUNK_ENTRIES - 1)
        wake_user_space();
    return chunk;
}
