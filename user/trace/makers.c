#include "trace/makers.h"

#include "base/hash.h"

enum {
    NAMED_PER_SITE = 8,
    GROUPS_PER_SITE = 4,
};

struct share {
    union {
        struct {
            uint32_t thread_key;
            int32_t site;
        };
        uint64_t key;
    };
    double objects, bytes;
};

struct makers {
    GHashTable *shares;
    struct share *last;
};

static guint hash_share(gconstpointer share)
{
    return hash_number(GSIZE_TO_POINTER(((const struct share *)share)->key));
}

struct makers *makers_new(void)
{
    struct makers *makers = g_new0(struct makers, 1);

    makers->shares = g_hash_table_new_full(hash_share, g_int64_equal, g_free, NULL);
    return makers;
}

void makers_free(struct makers *makers)
{
    if (!makers)
        return;
    g_hash_table_unref(makers->shares);
    g_free(makers);
}

void makers_add(struct makers *makers, int site, uint32_t thread_key, double objects, double bytes)
{
    struct share wanted = {.thread_key = thread_key, .site = site};

    if (!makers->last || makers->last->key != wanted.key)
        makers->last = g_hash_table_lookup(makers->shares, &wanted);
    if (!makers->last)
        g_hash_table_add(makers->shares, makers->last = g_memdup2(&wanted, sizeof(wanted)));
    makers->last->objects += objects;
    makers->last->bytes += bytes;
}

static int by_site_and_size(gconstpointer left, gconstpointer right)
{
    const struct share *a = left, *b = right;

    return a->site != b->site ? a->site - b->site : (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* Past the limit on groups, the rest share a row with no group. */
static struct maker *row_of_group(GArray *list, guint first, int site, const char *group, struct names *names)
{
    for (guint i = first; i < list->len; i++) {
        struct maker *row = &g_array_index(list, struct maker, i);

        if (g_strcmp0(row->group, group) == 0)
            return row;
    }
    if (group && list->len - first >= GROUPS_PER_SITE)
        return row_of_group(list, first, site, NULL, names);
    g_array_append_vals(list, &(struct maker){.site = site, .group = names_string(names, group)}, 1);
    return &g_array_index(list, struct maker, list->len - 1);
}

GArray *makers_list(const struct makers *makers, const struct thread_names *threads, struct names *names)
{
    g_autoptr(GList) shares = g_list_sort(g_hash_table_get_keys(makers->shares), by_site_and_size);
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct maker));
    guint site_began = 0;

    for (const GList *link = shares; link; link = link->next) {
        const struct share *share = link->data;
        struct thread_name thread = thread_names_find(threads, share->thread_key);
        struct maker *row;

        if (link->prev && ((const struct share *)link->prev->data)->site != share->site)
            site_began = list->len;
        if (list->len - site_began < NAMED_PER_SITE) {
            struct maker named = {share->site, names_string(names, thread.name),
                                  names_string(names, thread.group), share->objects, share->bytes};

            g_array_append_val(list, named);
            continue;
        }
        row = row_of_group(list, site_began + NAMED_PER_SITE, share->site, thread.group, names);
        row->objects += share->objects;
        row->bytes += share->bytes;
    }
    return list;
}
