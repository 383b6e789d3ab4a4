#include "ledger/ownership.h"

#include "ledger/lines.h"

enum {
    CANDIDATE_LIMIT = 16
};

static bool is_socket(const struct origin *origin)
{
    return g_str_equal(origin->class_name, "<socket>") || g_str_has_suffix(origin->class_name, "SocketImpl");
}

static guint hash_callers(gconstpointer origin)
{
    struct stack stack = stack_from_line(origin);
    guint hash = g_direct_hash(stack.frames[0]->class_name) * 31 + g_direct_hash(stack.frames[0]->method);

    for (guint i = 1; i < stack.depth; i++)
        hash = hash * 31 + g_direct_hash(stack.frames[i]);
    return hash;
}

/* The same kind of resource, from one call of one method of the program. */
static gboolean are_neighbours(gconstpointer left, gconstpointer right)
{
    struct stack a = stack_from_line(left), b = stack_from_line(right);

    return ((const struct origin *)left)->resource == ((const struct origin *)right)->resource &&
           is_socket(left) == is_socket(right) && a.depth == b.depth &&
           a.frames[0]->class_name == b.frames[0]->class_name && a.frames[0]->method == b.frames[0]->method &&
           !memcmp(a.frames + 1, b.frames + 1, (a.depth - 1) * sizeof(*a.frames));
}

static guint count_shared_callers(const struct stack *a, const struct stack *b)
{
    guint count = 0;

    while (count < MIN(a->depth, b->depth) &&
           a->frames[a->depth - 1 - count] == b->frames[b->depth - 1 - count])
        count++;
    return count;
}

/* The one on the same line whose stack runs longest with it. But an unconnected Socket gets its descriptor on
 * a later line, which can be paired only if the method makes just one. */
static const struct origin *choose_owner(const GPtrArray *candidates, const struct origin *handles)
{
    const struct origin *owner = is_socket(handles) && candidates->len == 1 ? candidates->pdata[0] : NULL;
    guint most = stack_from_line(handles).depth - 1;

    for (guint i = 0; i < candidates->len; i++) {
        const struct origin *candidate = candidates->pdata[i];
        guint shared = count_shared_callers(&candidate->stack, &handles->stack);

        if (shared > most) {
            most = shared;
            owner = candidate;
        }
    }
    return owner;
}

void owners_match(GArray *sites)
{
    g_autoptr(GHashTable) by_method =
        g_hash_table_new_full(hash_callers, are_neighbours, NULL, (GDestroyNotify)g_ptr_array_unref);

    for (guint i = 0; i < sites->len; i++) {
        const struct origin *origin = g_array_index(sites, struct site_report, i).origin;
        GPtrArray *candidates;

        if (origin->source != SOURCE_FINALIZABLE || !origin->resource || !origin->stack.depth)
            continue;
        candidates = g_hash_table_lookup(by_method, origin);
        if (!candidates)
            g_hash_table_insert(by_method, (gpointer)origin, candidates = g_ptr_array_new());
        if (candidates->len < CANDIDATE_LIMIT)
            g_ptr_array_add(candidates, (gpointer)origin);
    }
    for (guint i = 0; i < sites->len; i++) {
        struct site_report *site = &g_array_index(sites, struct site_report, i);
        bool is_native = site->origin->source == SOURCE_NATIVE && site->origin->stack.depth;
        const GPtrArray *candidates = is_native ? g_hash_table_lookup(by_method, site->origin) : NULL;

        site->owner = candidates ? choose_owner(candidates, site->origin) : NULL;
    }
}
