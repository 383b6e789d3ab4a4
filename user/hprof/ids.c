#include "hprof/ids.h"

#include <stdbool.h>

enum {
    IDS_PER_REGION = 4096,
    IDS_PER_BUCKET = 8,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    FEW = 48,
};

/* A heap has wide gaps, so each equal part of the ids' range gets as many buckets as its own ids need. */
struct id_region {
    uint32_t first_bucket;
    guint shift;
};

void id_index_init(struct id_index *index)
{
    *index = (struct id_index){.ids = g_array_new(false, false, sizeof(uint64_t))};
}

void id_index_clear(struct id_index *index)
{
    g_clear_pointer(&index->ids, g_array_unref);
    g_clear_pointer(&index->regions, g_free);
    g_clear_pointer(&index->bucket_starts, g_array_unref);
}

static void sort_few(uint64_t *ids, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t id = ids[i];
        size_t place = i;

        for (; place && ids[place - 1] > id; place--)
            ids[place] = ids[place - 1];
        ids[place] = id;
    }
}

/* A radix sort in place: qsort() would take a second copy, and several times as long. */
static void sort(uint64_t *ids, size_t count)
{
    size_t next[DIGITS], ends[DIGITS] = {0};
    uint64_t differing = 0;
    bool is_sorted = true;
    guint shift;

    if (count <= FEW) {
        sort_few(ids, count);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        differing |= ids[i] ^ ids[0];
        is_sorted &= ids[i - 1] <= ids[i];
    }
    if (is_sorted)
        return;
    shift = MAX(g_bit_storage(differing), DIGIT_BITS) - DIGIT_BITS;
    for (size_t i = 0; i < count; i++)
        ends[(ids[i] >> shift) % DIGITS]++;
    for (size_t digit = 0, start = 0; digit < DIGITS; digit++) {
        next[digit] = start;
        start = ends[digit] += start;
    }
    for (size_t digit = 0, start = 0; digit < DIGITS; start = ends[digit++]) {
        while (next[digit] < ends[digit]) {
            uint64_t id = ids[next[digit]];
            size_t home = next[(id >> shift) % DIGITS]++;

            if (home < ends[digit])
                continue;
            ids[next[digit]] = ids[home];
            ids[home] = id;
        }
        sort(ids + start, ends[digit] - start);
    }
}

/* The least shift that leaves `span` no greater than `limit`, which is at least 1. */
static guint shift_to_fit(uint64_t span, uint64_t limit)
{
    guint shift = 0;

    while (span >> shift > limit)
        shift++;
    return shift;
}

/* Returns where the next region's ids begin. */
static guint add_region(struct id_index *index, uint64_t number, guint start)
{
    const uint64_t *ids = (const uint64_t *)index->ids->data;
    uint64_t span = (UINT64_C(1) << index->region_shift) - 1;
    guint end = start, shift;

    while (end < index->ids->len && (ids[end] - ids[0]) >> index->region_shift == number)
        end++;
    shift = shift_to_fit(span, (end - start) / IDS_PER_BUCKET + 1);
    index->regions[number] = (struct id_region){index->bucket_starts->len, shift};
    for (uint64_t bucket = 0; bucket <= span >> shift; bucket++) {
        while (start < end && ((ids[start] - ids[0]) & span) >> shift < bucket)
            start++;
        g_array_append_val(index->bucket_starts, start);
    }
    return end;
}

void id_index_seal(struct id_index *index)
{
    uint64_t *ids = (uint64_t *)index->ids->data, regions;
    guint count = 0;

    if (!index->ids->len)
        return;
    sort(ids, index->ids->len);
    for (guint i = 0; i < index->ids->len; i++)
        if (!count || ids[i] != ids[count - 1])
            ids[count++] = ids[i];
    index->region_shift = shift_to_fit(ids[count - 1] - ids[0], count / IDS_PER_REGION + 1);
    regions = ((ids[count - 1] - ids[0]) >> index->region_shift) + 1;
    index->regions = g_new(struct id_region, regions);
    index->bucket_starts = g_array_new(false, false, sizeof(uint32_t));
    g_array_set_size(index->ids, count);
    for (guint region = 0, start = 0; region < regions; region++)
        start = add_region(index, region, start);
    g_array_append_val(index->bucket_starts, count);
}

/* The start of the id's bucket, and after it the end. NULL if it is out of range. */
static inline const uint32_t *find_bucket(const struct id_index *index, uint64_t id)
{
    const uint64_t *ids = (const uint64_t *)index->ids->data;
    const struct id_region *region;
    uint64_t offset;

    if (!index->ids->len || id < ids[0] || id > ids[index->ids->len - 1])
        return NULL;
    region = &index->regions[(id - ids[0]) >> index->region_shift];
    offset = (id - ids[0]) & ((UINT64_C(1) << index->region_shift) - 1);
    return &g_array_index(index->bucket_starts, uint32_t, region->first_bucket + (offset >> region->shift));
}

uint32_t id_index_find(const struct id_index *index, uint64_t id)
{
    const uint64_t *ids = (const uint64_t *)index->ids->data;
    const uint32_t *bucket = find_bucket(index, id);
    uint32_t low;

    if (!bucket)
        return NO_NODE;
    low = bucket[0];
    /* A binary search with no branch on the comparison, which no CPU could predict. */
    for (uint32_t left = bucket[1] - low; left > 1; left -= left / 2)
        low += (ids[low + left / 2] <= id) * (left / 2);
    return ids[low] == id ? low : NO_NODE;
}

void id_index_prefetch(const struct id_index *index, const uint64_t *wanted, guint count)
{
    const uint64_t *ids = (const uint64_t *)index->ids->data;

    for (guint i = 0; i < count; i++)
        __builtin_prefetch(find_bucket(index, wanted[i]));
    for (guint i = 0; i < count; i++) {
        const uint32_t *bucket = find_bucket(index, wanted[i]);

        if (bucket) {
            __builtin_prefetch(&ids[bucket[0]]);
            __builtin_prefetch(&ids[bucket[1]]);
        }
    }
}
