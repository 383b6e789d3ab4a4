#include "graph/eviction.h"

enum {
    LAYERS = 4 /* objects between a cache and its entries */
};

static bool matches(const struct kind *kind, const char *const *globs)
{
    for (; kind; kind = kind->super) {
        for (const char *const *glob = globs; *glob; glob++) {
            if (g_pattern_match_simple(*glob, kind->name))
                return true;
        }
    }
    return false;
}

static bool is_cache(const struct kind *kind)
{
    static const char *const GLOBS[] = {"*LRU*",
                                        "*Lru*",
                                        "*LFU*",
                                        "*Lfu*",
                                        "*LIRS*",
                                        "*Evicting*",
                                        "*Expiring*",
                                        "*Bounded*",
                                        "*Circular*",
                                        "*RingBuffer*",
                                        "*.ConcurrentLinkedHashMap",
                                        "java.util.concurrent.ArrayBlockingQueue",
                                        NULL};

    for (const struct kind *one = kind; one; one = one->super) {
        if (one->drops_eldest)
            return true;
    }
    return matches(kind, GLOBS);
}

/* A bound on a pool's entries does not bound what each of them gathers. */
static bool is_one_of_many(const struct node *node)
{
    return node->via->from && node_amount(node).objects > node_amount(node->via->from).objects;
}

bool link_evicts(const struct link *link)
{
    /* Guava has one class for all caches, but orders the entries only of those that evict or expire. */
    static const char *const ENTRIES[] = {"*.LocalCache$*AccessEntry", "*.LocalCache$*WriteEntry", NULL};
    const struct node *above = link->from;

    for (guint i = 0; i < G_N_ELEMENTS(link->nodes); i++) {
        if (link->nodes[i] && matches(link->nodes[i]->kind, ENTRIES))
            return true;
    }
    for (int i = 0; above && i < LAYERS; i++, above = above->via->from) {
        if (is_cache(above->kind))
            return true;
        if (is_one_of_many(above))
            break;
    }
    return false;
}
