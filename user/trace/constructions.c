#include "trace/constructions.h"

/* At this size the cache starts again, which also drops the methods of unloaded classes. */
enum {
    SIGNATURE_CACHE_LIMIT = 1 << 16
};

struct constructions {
    const struct runtime *runtime;
    struct names *names;
    GHashTable *signatures; /* a hash of the constructor's raw frame -> its signature */
    GHashTable *counts;     /* of struct constructor_count */
};

static guint hash_count(gconstpointer key)
{
    const struct constructor_count *count = key;

    return mix(count->site, GPOINTER_TO_SIZE(count->signature));
}

static gboolean counts_equal(gconstpointer left, gconstpointer right)
{
    const struct constructor_count *a = left, *b = right;

    return a->site == b->site && a->signature == b->signature;
}

struct constructions *constructions_new(const struct runtime *runtime, struct names *names)
{
    struct constructions *constructions = g_new(struct constructions, 1);

    *constructions = (struct constructions){runtime, names, g_hash_table_new(NULL, NULL),
                                            g_hash_table_new_full(hash_count, counts_equal, g_free, NULL)};
    return constructions;
}

void constructions_free(struct constructions *constructions)
{
    if (!constructions)
        return;
    g_hash_table_unref(constructions->signatures);
    g_hash_table_unref(constructions->counts);
    g_free(constructions);
}

static const char *signature_of(struct constructions *constructions, const struct raw_frame *constructor)
{
    gpointer key = GSIZE_TO_POINTER(mix(constructor->place, constructor->facts.bits));
    const char *signature = g_hash_table_lookup(constructions->signatures, key);
    g_autofree char *text = NULL;

    if (signature)
        return signature;
    text = constructions->runtime->kind->constructor_signature(constructions->runtime, constructor);
    signature = names_string(constructions->names, text) ?: names_unknown_frame(constructions->names)->method;
    if (g_hash_table_size(constructions->signatures) >= SIGNATURE_CACHE_LIMIT)
        g_hash_table_remove_all(constructions->signatures);
    g_hash_table_insert(constructions->signatures, key, (gpointer)signature);
    return signature;
}

void constructions_count(struct constructions *constructions, int site, const struct raw_frame *constructor)
{
    struct constructor_count first = {site, signature_of(constructions, constructor), 1};
    struct constructor_count *known = g_hash_table_lookup(constructions->counts, &first);

    if (known)
        known->count++;
    else
        g_hash_table_add(constructions->counts, g_memdup2(&first, sizeof(first)));
}

GArray *constructions_list(const struct constructions *constructions)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct constructor_count));
    GHashTableIter iterator;
    gpointer count;

    g_hash_table_iter_init(&iterator, constructions->counts);
    while (g_hash_table_iter_next(&iterator, &count, NULL))
        g_array_append_vals(list, count, 1);
    return list;
}
