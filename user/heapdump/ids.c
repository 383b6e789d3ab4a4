#include "heapdump/ids.h"

#include <stdbool.h>

enum {
    IDS_PER_BUCKET = 8,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    FEW = 48,
};

static uint64_t multiplier;

static guint hash_id(gconstpointer key)
{
    return GPOINTER_TO_SIZE(key) * multiplier >> 32;
}

GHashTable *id_table_new(GDestroyNotify free_value)
{
    if (!multiplier)
        multiplier = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    return g_hash_table_new_full(hash_id, NULL, NULL, free_value);
}

void id_index_init(struct id_index *index)
{
    *index = (struct id_index){.ids = g_array_new(false, false, sizeof(uint64_t))};
}

void id_index_clear(struct id_index *index)
{
    g_clear_pointer(&index->ids, g_array_unref);
    g_clear_pointer(&index->bucket_starts, g_free);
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

void id_index_seal(struct id_index *index)
{
    uint64_t *ids = (uint64_t *)index->ids->data, span;
    guint count = 0, buckets;

    if (!index->ids->len)
        return;
    sort(ids, index->ids->len);
    for (guint i = 0; i < index->ids->len; i++)
        if (!count || ids[i] != ids[count - 1])
            ids[count++] = ids[i];
    span = ids[count - 1] - ids[0];
    while (span >> index->shift > count / IDS_PER_BUCKET + 1)
        index->shift++;
    buckets = (span >> index->shift) + 1;
    index->bucket_starts = g_new(uint32_t, buckets + 1);
    for (guint bucket = 0, i = 0; bucket <= buckets; bucket++) {
        while (i < count && (ids[i] - ids[0]) >> index->shift < bucket)
            i++;
        index->bucket_starts[bucket] = i;
    }
    g_array_set_size(index->ids, count);
}

uint32_t id_index_find(struct id_index *index, uint64_t id)
{
    const uint64_t *ids = (const uint64_t *)index->ids->data;
    uint32_t count = index->ids->len, low, high;

    if (!count || id < ids[0] || id > ids[count - 1])
        return NO_NODE;
    if (index->latest + 1 < count && ids[index->latest + 1] == id)
        return ++index->latest;
    low = index->bucket_starts[(id - ids[0]) >> index->shift];
    high = index->bucket_starts[((id - ids[0]) >> index->shift) + 1];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (ids[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return ids[low] == id ? index->latest = low : NO_NODE;
}
