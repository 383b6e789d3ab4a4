#include "runtime/loaded.h"

#include "base/hash.h"

struct loaded loaded_new(void)
{
    return (struct loaded){g_hash_table_new(hash_number, NULL), g_hash_table_new(hash_number, NULL),
                           g_array_new(false, false, sizeof(uint64_t))};
}

void loaded_clear(struct loaded *loaded)
{
    g_clear_pointer(&loaded->classes, g_hash_table_unref);
    g_clear_pointer(&loaded->loaders, g_hash_table_unref);
    g_clear_pointer(&loaded->metadata, g_array_unref);
}

void memory_range_add(GArray *ranges, uint64_t low, uint64_t high, enum memory_part part)
{
    if (low < high)
        g_array_append_vals(ranges, &(struct memory_range){low, high, part}, 1);
}
