#include "heapdump/holders.h"

enum {
    MOST_PATHS = 3,
    RAREST_PERCENT = 10, /* for a path after the first */
};

static int compare_paths(gconstpointer left, gconstpointer right)
{
    const struct path *a = left, *b = right;

    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (int)a->shape->depth - (int)b->shape->depth;
}

static void count_paths(struct holders *holders, const struct search *search, struct shapes *shapes,
                        const GArray *nodes)
{
    g_autoptr(GHashTable) places = id_table_new(NULL);

    for (guint i = 0; i < nodes->len; i++) {
        uint32_t node = g_array_index(nodes, uint32_t, i);
        struct path path = {.example = node};
        uint64_t key;
        guint place;

        if (!search_reached(search, node)) {
            holders->absent += node == NO_NODE;
            holders->unreached += node != NO_NODE;
            continue;
        }
        path.shape = shapes_of(shapes, node);
        path.class_name = graph_class_name(search->graph, node);
        key = (uint64_t)path.shape->number << 32 | search->graph->nodes[node].class;
        place = GPOINTER_TO_UINT(id_table_get(places, key));
        if (!place) {
            place = g_array_append_val(holders->paths, path)->len;
            id_table_set(places, key, GUINT_TO_POINTER(place));
        }
        g_array_index(holders->paths, struct path, place - 1).count++;
    }
}

static struct dump_thread *find_thread(const struct search *search, uint32_t node)
{
    while (!search_root(search, node))
        node = search_parent(search, node);
    return search_root(search, node)->thread;
}

void holders_init(struct holders *holders, const struct search *search, struct shapes *shapes,
                  const GArray *nodes)
{
    *holders =
        (struct holders){.tracked = nodes->len, .paths = g_array_new(false, false, sizeof(struct path))};
    shapes_restart(shapes);
    count_paths(holders, search, shapes, nodes);
    g_array_sort(holders->paths, compare_paths);
    for (guint i = 0; i < holders->paths->len; i++) {
        struct path *path = &g_array_index(holders->paths, struct path, i);

        if (shape_root(path->shape)->root->kind == ROOT_FINALIZER)
            holders->only_finalizer += path->count;
        if (!i || (i < MOST_PATHS && path->count * 100.0 >= (double)holders->tracked * RAREST_PERCENT)) {
            path->thread = find_thread(search, path->example);
        } else {
            holders->other_paths++;
            holders->on_other_paths += path->count;
        }
    }
    g_array_set_size(holders->paths, holders->paths->len - holders->other_paths);
}

void holders_clear(struct holders *holders)
{
    g_clear_pointer(&holders->paths, g_array_unref);
}
