#include "runtime/residence.h"

#include "target/mappings.h"

enum {
    METADATA_REACH = 512 << 10 /* the metaspace lies this close to a class or a constant pool */
};

/* The regions come in ascending order, and so do both lists. */
struct division {
    struct residence residence;
    GArray *ranges;
    const GArray *metadata;
    guint next_range, next_metadata;
};

static int compare_ranges(gconstpointer left, gconstpointer right)
{
    uint64_t a = ((const struct memory_range *)left)->low, b = ((const struct memory_range *)right)->low;

    return (a > b) - (a < b);
}

static GArray *list_ranges(const struct runtime *runtime)
{
    GArray *ranges = g_array_new(false, false, sizeof(struct memory_range));

    memory_range_add(ranges, runtime->heap_low, runtime->heap_high, MEMORY_HEAP);
    runtime->kind->list_ranges(runtime, ranges);
    g_array_sort(ranges, compare_ranges);
    return ranges;
}

/* The kernel may have joined it to large blocks of malloc. */
static uint64_t most_metaspace_in(struct division *division, const struct region *region)
{
    const uint64_t *all = (const uint64_t *)division->metadata->data;
    uint64_t bytes = 0, counted_to = region->start;

    for (; division->next_metadata < division->metadata->len && all[division->next_metadata] < region->end;
         division->next_metadata++) {
        uint64_t address = all[division->next_metadata], high = MIN(address + METADATA_REACH, region->end);

        if (address < region->start)
            continue;
        bytes += high - MAX(address - MIN(address, METADATA_REACH), counted_to);
        counted_to = high;
    }
    return bytes;
}

/* The kernel joins neighbouring mappings, so one may span several parts. Each then gets its share by size.
 * Returns what none got. */
static uint64_t share_among_ranges(struct division *division, const struct region *region)
{
    const struct memory_range *all = (const struct memory_range *)division->ranges->data;
    uint64_t left = region->resident_bytes;

    while (division->next_range < division->ranges->len && all[division->next_range].high <= region->start)
        division->next_range++;
    for (guint i = division->next_range; left && i < division->ranges->len && all[i].low < region->end; i++) {
        uint64_t overlap = CLAMP(all[i].high, region->start, region->end) - MAX(all[i].low, region->start);
        uint64_t bytes = MIN((uint64_t)((double)region->resident_bytes * (double)overlap /
                                        (double)(region->end - region->start)),
                             left);

        division->residence.bytes[all[i].part] += bytes;
        left -= bytes;
    }
    return left;
}

/* Single-generation ZGC maps each page of its heap three times. */
static void add_region(void *context, const struct region *region)
{
    struct division *division = context;
    struct residence *residence = &division->residence;
    uint64_t bytes = region->is_java_heap ? region->own_bytes : share_among_ranges(division, region);
    uint64_t metaspace = region->is_file ? 0 : most_metaspace_in(division, region);

    residence->metaspace_mappings += metaspace > 0;
    metaspace = MIN(metaspace, bytes);
    residence->bytes[MEMORY_METASPACE] += metaspace;
    residence->bytes[region->is_java_heap ? MEMORY_HEAP
                     : region->is_file    ? MEMORY_FILES
                                          : MEMORY_REST] += bytes - metaspace;
    residence->mappings++;
}

struct residence residence_read(const struct runtime *runtime, const struct loaded *loaded)
{
    g_autoptr(GArray) ranges = list_ranges(runtime);
    struct division division = {.ranges = ranges, .metadata = loaded->metadata};

    mappings_each_region(runtime->process, add_region, &division);
    return division.residence;
}

uint64_t residence_data_bytes(const struct runtime *runtime)
{
    return mappings_data_bytes(runtime->process, runtime->heap_low, runtime->heap_high);
}
