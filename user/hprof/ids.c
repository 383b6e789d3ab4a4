#include "hprof/ids.h"

#include <stdbool.h>

enum {
    IDS_PER_REGION = 4096,
    IDS_PER_BUCKET = 8,
    LEAST_IDS_PER_SMALL_BUCKET = 2,
    PLACES_SHIFT = 5,
    MOST_ALIGNMENT_SHIFT = 8,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    FEW = 48,
};

/* A heap has wide gaps, so each equal part of the ids' range gets as many buckets as its own ids need. */
struct id_region {
    uint32_t first_bucket;
    guint shift;
};

struct id_bucket {
    uint32_t start;  /* in `ids` */
    uint32_t places; /* if it is small enough, a bit for each id, which saves a cache miss in `ids`; else 0 */
};

void id_index_init(struct id_index *index)
{
    *index = (struct id_index){.ids = g_array_new(false, false, sizeof(uint64_t))};
}

void id_index_clear(struct id_index *index)
{
    g_clear_pointer(&index->ids, g_array_unref);
    g_clear_pointer(&index->regions, g_free);
    g_clear_pointer(&index->buckets, g_array_unref);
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

static uint32_t place_of(const struct id_index *index, uint64_t offset)
{
    return UINT32_C(1) << (offset >> index->alignment_shift) % (1 << PLACES_SHIFT);
}

/* Returns where the next region's ids begin. */
static guint add_region(struct id_index *index, uint64_t number, guint start)
{
    const uint64_t *ids = (const uint64_t *)index->ids->data;
    uint64_t span = (UINT64_C(1) << index->region_shift) - 1;
    guint end = start, small_shift = index->alignment_shift + PLACES_SHIFT, shift;

    while (end < index->ids->len && (ids[end] - ids[0]) >> index->region_shift == number)
        end++;
    shift = shift_to_fit(span, (end - start) / IDS_PER_BUCKET + 1);
    if (span >> small_shift <= (end - start) / LEAST_IDS_PER_SMALL_BUCKET)
        shift = MIN(small_shift, index->region_shift);
    index->regions[number] = (struct id_region){index->buckets->len, shift};
    for (uint64_t i = 0; i <= span >> shift; i++) {
        struct id_bucket bucket = {start, 0};

        for (; start < end && ((ids[start] - ids[0]) & span) >> shift == i; start++)
            bucket.places |= shift <= small_shift ? place_of(index, ids[start] - ids[0]) : 0;
        g_array_append_val(index->buckets, bucket);
    }
    return end;
}

void id_index_seal(struct id_index *index)
{
    uint64_t *ids = (uint64_t *)index->ids->data, regions, offsets = UINT64_C(1) << MOST_ALIGNMENT_SHIFT;
    guint count = 0;

    if (!index->ids->len)
        return;
    sort(ids, index->ids->len);
    for (guint i = 0; i < index->ids->len; i++) {
        offsets |= ids[i] - ids[0];
        if (!count || ids[i] != ids[count - 1])
            ids[count++] = ids[i];
    }
    index->alignment_shift = __builtin_ctzll(offsets);
    index->region_shift = shift_to_fit(ids[count - 1] - ids[0], count / IDS_PER_REGION + 1);
    regions = ((ids[count - 1] - ids[0]) >> index->region_shift) + 1;
    index->regions = g_new(struct id_region, regions);
    index->buckets = g_array_new(false, false, sizeof(struct id_bucket));
    g_array_set_size(index->ids, count);
    for (guint region = 0, start = 0; region < regions; region++)
        start = add_region(index, region, start);
    g_array_append_vals(index->buckets, &(struct id_bucket){.start = count}, 1);
}

/* NULL if the id is out of range. Every bucket has a next one, whose start is its end. */
static inline const struct id_bucket *find_bucket(const struct id_index *index, uint64_t id)
{
    const uint64_t *ids = (const uint64_t *)index->ids->data;
    const struct id_region *region;
    uint64_t offset;

    if (!index->ids->len || id < ids[0] || id > ids[index->ids->len - 1])
        return NULL;
    region = &index->regions[(id - ids[0]) >> index->region_shift];
    offset = (id - ids[0]) & ((UINT64_C(1) << index->region_shift) - 1);
    return &g_array_index(index->buckets, struct id_bucket, region->first_bucket + (offset >> region->shift));
}

uint32_t id_index_find(const struct id_index *index, uint64_t id)
{
    const uint64_t *ids = (const uint64_t *)index->ids->data;
    const struct id_bucket *bucket = find_bucket(index, id);
    uint32_t low;

    if (!bucket || (id - ids[0]) % (UINT64_C(1) << index->alignment_shift))
        return NO_NODE;
    low = bucket->start;
    if (bucket->places) {
        uint32_t place = place_of(index, id - ids[0]);

        return bucket->places & place ? low + __builtin_popcount(bucket->places & (place - 1)) : NO_NODE;
    }
    /* A binary search with no branch on the comparison, which no CPU could predict. */
    for (uint32_t left = bucket[1].start - low; left > 1; left -= left / 2)
        low += (ids[low + left / 2] <= id) * (left / 2);
    return ids[low] == id ? low : NO_NODE;
}

void id_index_prefetch(const struct id_index *index, const uint64_t *wanted, guint count)
{
    const uint64_t *ids = (const uint64_t *)index->ids->data;

    for (guint i = 0; i < count; i++)
        __builtin_prefetch(find_bucket(index, wanted[i]));
    for (guint i = 0; i < count; i++) {
        const struct id_bucket *bucket = find_bucket(index, wanted[i]);

        if (bucket && !bucket->places) {
            __builtin_prefetch(&ids[bucket[0].start]);
            __builtin_prefetch(&ids[bucket[1].start]);
        }
    }
}
