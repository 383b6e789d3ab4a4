#include "ledger/sites.h"

static const char FOLDED_CLASS[] = "<other sites>";

struct sites {
    GPtrArray *all;
    GHashTable *by_origin;
    struct site_limits limits;
    size_t frames;
};

static guint hash_origin(gconstpointer key)
{
    const struct origin *origin = key;
    guint hash = g_direct_hash(origin->class_name);

    for (guint i = 0; i < origin->stack.depth; i++)
        hash = hash * 1000003 + g_direct_hash(origin->stack.frames[i]);
    return hash;
}

static gboolean origins_equal(gconstpointer left, gconstpointer right)
{
    const struct origin *a = left, *b = right;

    return a->class_name == b->class_name && a->source == b->source && a->resource == b->resource &&
           a->stack.end == b->stack.end && a->stack.depth == b->stack.depth &&
           (!a->stack.depth ||
            !memcmp(a->stack.frames, b->stack.frames, a->stack.depth * sizeof(*a->stack.frames)));
}

static void free_site(gpointer data)
{
    struct site *site = data;

    g_free(site->origin.stack.frames);
    series_clear(&site->queued);
    series_clear(&site->left_open);
    series_clear(&site->live_bytes);
    g_free(site);
}

struct sites *sites_new(struct site_limits limits)
{
    struct sites *sites = g_new0(struct sites, 1);

    sites->all = g_ptr_array_new_with_free_func(free_site);
    sites->by_origin = g_hash_table_new(hash_origin, origins_equal);
    sites->limits = limits;
    return sites;
}

void sites_free(struct sites *sites)
{
    if (!sites)
        return;
    g_hash_table_unref(sites->by_origin);
    g_ptr_array_unref(sites->all);
    g_free(sites);
}

static struct site *add(struct sites *sites, const struct origin *origin)
{
    const struct stack *stack = &origin->stack;
    struct site *site = g_new0(struct site, 1);

    site->origin = *origin;
    site->origin.stack.frames = g_memdup2(stack->frames, stack->depth * sizeof(*stack->frames));
    site->index = sites->all->len;
    site->folded = origin->class_name == FOLDED_CLASS;
    sites->frames += stack->depth;
    g_ptr_array_add(sites->all, site);
    g_hash_table_insert(sites->by_origin, &site->origin, site);
    return site;
}

struct site *sites_find(const struct sites *sites, const struct origin *origin)
{
    return g_hash_table_lookup(sites->by_origin, origin);
}

struct site *sites_other(struct sites *sites, const struct origin *like)
{
    struct origin other = {.class_name = FOLDED_CLASS,
                           .source = like->source,
                           .resource = like->source == SOURCE_NATIVE ? like->resource : RESOURCE_NONE,
                           .stack.end = STACK_BROKEN};

    return sites_find(sites, &other) ?: add(sites, &other);
}

double sites_fullness(const struct sites *sites)
{
    return MAX((double)sites->all->len / sites->limits.sites,
               (double)sites->frames / (double)sites->limits.frames);
}

struct site *sites_intern(struct sites *sites, const struct origin *origin)
{
    struct site *known = sites_find(sites, origin);

    if (known)
        return known;
    if (sites->all->len < sites->limits.sites && sites->frames + origin->stack.depth <= sites->limits.frames)
        return add(sites, origin);
    return sites_other(sites, origin);
}

guint sites_count(const struct sites *sites)
{
    return sites->all->len;
}

struct site *sites_at(const struct sites *sites, guint index)
{
    return sites->all->pdata[index];
}
