#include "heapdump/search.h"

#define REFERENCE "java.lang.ref.Reference"

/* A `parents` entry from FIRST_ROOT on is an index into the list of roots. */
#define FIRST_ROOT ((uint32_t)CATALOG_MOST_OBJECTS)
#define QUEUED_FINALIZER (NO_NODE - 2)
#define UNQUEUED_FINALIZER (NO_NODE - 1)

struct frontier {
    struct search *search;
    uint32_t *nodes;
    uint32_t head, tail;
};

static void reach(struct frontier *frontier, uint32_t node, uint32_t parent)
{
    if (node == NO_NODE || frontier->search->parents[node] != NO_NODE)
        return;
    frontier->search->parents[node] = parent;
    frontier->nodes[frontier->tail++] = node;
}

static void expand(struct frontier *frontier, uint32_t node)
{
    const struct graph *graph = frontier->search->graph;
    uint32_t count;
    const uint32_t *edges = graph_edges(graph, node, &count);

    for (uint32_t i = 0; i < count; i++)
        if (edges[i] != NO_NODE && !graph_edge_field(graph, node, i)->is_weak)
            reach(frontier, edges[i], node);
    reach(frontier, graph->class_nodes[graph->nodes[node].class], node);
}

static void drain(struct frontier *frontier)
{
    while (frontier->head < frontier->tail)
        expand(frontier, frontier->nodes[frontier->head++]);
}

static void reach_roots(struct frontier *frontier, enum root_kind kind)
{
    const GArray *roots = frontier->search->roots->list;

    for (guint i = 0; i < roots->len; i++)
        if (g_array_index(roots, struct root, i).kind == kind)
            reach(frontier, g_array_index(roots, struct root, i).node, FIRST_ROOT + i);
}

/* The collector sets a Finalizer's Reference.next when it finds the referent unreachable. */
static void reach_finalizable(struct frontier *frontier, bool queued)
{
    const struct graph *graph = frontier->search->graph;
    const struct dump_class *class = graph_core_class(graph, "java.lang.ref.Finalizer");
    int referent = class ? dump_class_slot(class, REFERENCE, "referent") : -1;
    int next = class ? dump_class_slot(class, REFERENCE, "next") : -1;

    if (referent < 0 || next < 0)
        return;
    for (uint32_t node = 0, count; (node = graph_next_instance(graph, class, node)) != NO_NODE; node++) {
        const uint32_t *edges = graph_edges(graph, node, &count);

        if ((edges[next] != NO_NODE) == queued)
            reach(frontier, edges[referent], queued ? QUEUED_FINALIZER : UNQUEUED_FINALIZER);
    }
}

void search_init(struct search *search, const struct graph *graph, const struct roots *roots)
{
    g_autofree uint32_t *queue = g_new(uint32_t, graph->count + 1);
    struct frontier frontier = {.search = search, .nodes = queue};
    uint32_t first_class, classes_end;

    *search = (struct search){graph, roots, g_new(uint32_t, graph->count + 1)};
    memset(search->parents, 0xff, graph->count * sizeof(uint32_t));
    reach_roots(&frontier, ROOT_THREAD);
    first_class = frontier.tail;
    reach_roots(&frontier, ROOT_CLASS);
    classes_end = frontier.tail;
    /* A static field's value is as near as a local's. */
    for (uint32_t i = first_class; i < classes_end; i++)
        expand(&frontier, queue[i]);
    for (enum root_kind kind = ROOT_LOCAL; kind <= ROOT_OTHER; kind++)
        reach_roots(&frontier, kind);
    drain(&frontier);
    reach_finalizable(&frontier, true);
    drain(&frontier);
    reach_finalizable(&frontier, false);
    drain(&frontier);
}

void search_clear(struct search *search)
{
    g_clear_pointer(&search->parents, g_free);
}

bool search_reached(const struct search *search, uint32_t node)
{
    return node != NO_NODE && search->parents[node] != NO_NODE;
}

const struct root *search_root(const struct search *search, uint32_t node)
{
    static const struct root QUEUED = {.kind = ROOT_FINALIZER_QUEUE}, UNQUEUED = {.kind = ROOT_FINALIZER};
    uint32_t parent = search->parents[node];

    if (parent < FIRST_ROOT)
        return NULL;
    if (parent >= QUEUED_FINALIZER)
        return parent == QUEUED_FINALIZER ? &QUEUED : &UNQUEUED;
    return &g_array_index(search->roots->list, struct root, parent - FIRST_ROOT);
}

uint32_t search_parent(const struct search *search, uint32_t node)
{
    return search->parents[node] < FIRST_ROOT ? search->parents[node] : NO_NODE;
}

const struct dump_field *search_field(const struct search *search, uint32_t node)
{
    const struct graph *graph = search->graph;
    uint32_t parent = search->parents[node], count;
    const uint32_t *edges = graph_edges(graph, parent, &count);

    if (graph->nodes[parent].kind == NODE_ARRAY)
        return node == graph->class_nodes[graph->nodes[parent].class] ? NULL
                                                                      : graph_edge_field(graph, parent, 0);
    for (uint32_t i = 0; i < count; i++)
        if (edges[i] == node && !graph_edge_field(graph, parent, i)->is_weak)
            return graph_edge_field(graph, parent, i);
    return NULL;
}
