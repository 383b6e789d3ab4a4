#include "heapdump/graph.h"

enum {
    BATCH = 128
};

struct builder {
    struct graph *graph;
    struct dump_class *latest_class;
    /* References lead all over the heap, and are found much faster in batches. */
    uint64_t pending_ids[BATCH];
    uint32_t pending_edges[BATCH];
    guint pending;
};

uint32_t graph_find(const struct graph *graph, uint64_t id)
{
    return id ? id_index_find(&graph->catalog->index, id & graph->catalog->address_mask) : NO_NODE;
}

uint64_t graph_id(const struct graph *graph, uint32_t node)
{
    return g_array_index(graph->catalog->index.ids, uint64_t, node);
}

void graph_forget_ids(struct graph *graph)
{
    id_index_clear(&graph->catalog->index);
}

/* NULL if there are too many. */
static uint32_t *add_edges(struct graph *graph, uint32_t count)
{
    guint first = graph->edges->len;

    if (count >= UINT32_MAX - first) {
        input_fail(graph->catalog->input, "this heap dump is unsupported: it has over 4 billion references.");
        return NULL;
    }
    if (count)
        g_array_set_size(graph->edges, first + count);
    return &g_array_index(graph->edges, uint32_t, first);
}

static uint32_t set_node(struct graph *graph, uint64_t id, const struct dump_class *class,
                         enum node_kind kind)
{
    uint32_t node = graph_find(graph, id);

    if (node != NO_NODE)
        graph->nodes[node] = (struct node){class ? class->number : 0, kind, graph->edges->len};
    return node;
}

static struct dump_class *find_class(struct builder *builder, uint64_t id)
{
    if (!builder->latest_class || builder->latest_class->id != id)
        builder->latest_class = id_table_get(builder->graph->catalog->classes_by_id, id);
    return builder->latest_class;
}

static void resolve_pending(struct builder *builder)
{
    struct id_index *index = &builder->graph->catalog->index;

    id_index_prefetch(index, builder->pending_ids, builder->pending);
    for (guint i = 0; i < builder->pending; i++)
        g_array_index(builder->graph->edges, uint32_t, builder->pending_edges[i]) =
            id_index_find(index, builder->pending_ids[i]);
    builder->pending = 0;
}

static void set_edge(struct builder *builder, uint32_t *edge, uint64_t id)
{
    *edge = NO_NODE;
    if (!id)
        return;
    builder->pending_ids[builder->pending] = id & builder->graph->catalog->address_mask;
    builder->pending_edges[builder->pending] = edge - (uint32_t *)builder->graph->edges->data;
    if (++builder->pending == BATCH)
        resolve_pending(builder);
}

static void add_instance(void *context, uint64_t id, uint64_t class_id, const uint8_t *values, uint32_t size)
{
    struct builder *builder = context;
    struct graph *graph = builder->graph;
    struct dump_class *class = find_class(builder, class_id);
    uint32_t *edges;

    if (!class || !catalog_lay_out(graph->catalog, class, size))
        return;
    set_node(graph, id, class, NODE_INSTANCE);
    edges = add_edges(graph, class->slots->len);
    for (guint i = 0; edges && i < class->slots->len; i++) {
        const uint8_t *value = values + g_array_index(class->slots, struct dump_slot, i).offset;

        set_edge(builder, &edges[i], hprof_id_at(value, 0));
    }
}

static void add_object_array(void *context, uint64_t id, uint64_t class_id, uint32_t length)
{
    struct builder *builder = context;
    uint32_t *count;

    set_node(builder->graph, id, find_class(builder, class_id), NODE_ARRAY);
    count = add_edges(builder->graph, 1);
    if (count)
        *count = length;
}

static void add_elements(void *context, const uint8_t *ids, uint32_t count)
{
    struct graph *graph = ((struct builder *)context)->graph;
    uint32_t *edges = add_edges(graph, count);

    for (uint32_t i = 0; edges && i < count; i++)
        set_edge(context, &edges[i], hprof_id_at(ids, i));
}

static void add_primitive_array(void *context, uint64_t id, enum hprof_type type,
                                G_GNUC_UNUSED const uint8_t *values, G_GNUC_UNUSED uint32_t size)
{
    struct graph *graph = ((struct builder *)context)->graph;

    set_node(graph, id, graph->catalog->primitive_arrays[type], NODE_LEAF);
}

static void add_class(struct graph *graph, const struct dump_class *class)
{
    uint32_t *edges;

    graph->class_nodes[class->number] = set_node(graph, class->id, class, NODE_CLASS);
    edges = add_edges(graph, class->statics->len);
    for (guint i = 0; edges && i < class->statics->len; i++)
        edges[i] = graph_find(graph, g_array_index(class->statics, struct dump_field, i).value);
}

struct graph *graph_read(struct input *input, uint64_t address_mask)
{
    static const struct hprof_visitor VISITOR = {
        .instance = add_instance,
        .object_array = add_object_array,
        .elements = add_elements,
        .primitive_array = add_primitive_array,
    };
    struct catalog *catalog = catalog_read(input, address_mask);
    struct graph *graph;
    struct builder builder = {0};

    if (!catalog)
        return NULL;
    graph = g_new(struct graph, 1);
    *graph = (struct graph){
        .catalog = catalog,
        .count = catalog->index.ids->len,
        .nodes = g_new0(struct node, catalog->index.ids->len),
        .edges = g_array_sized_new(false, false, sizeof(uint32_t), 1),
        .class_nodes = g_new(uint32_t, catalog->classes->len),
    };
    for (guint i = 0; i < catalog->classes->len; i++)
        add_class(graph, catalog->classes->pdata[i]);
    builder.graph = graph;
    if (!hprof_visit(input, &VISITOR, &builder)) {
        graph_free(graph);
        return NULL;
    }
    resolve_pending(&builder);
    return graph;
}

void graph_free(struct graph *graph)
{
    if (!graph)
        return;
    catalog_free(graph->catalog);
    g_free(graph->nodes);
    g_array_unref(graph->edges);
    g_free(graph->class_nodes);
    g_free(graph);
}

const char *graph_class_name(const struct graph *graph, uint32_t node)
{
    return graph->nodes[node].kind == NODE_CLASS ? "java.lang.Class" : graph_class(graph, node)->name;
}

const uint32_t *graph_edges(const struct graph *graph, uint32_t node, uint32_t *count)
{
    const uint32_t *edges = &g_array_index(graph->edges, uint32_t, graph->nodes[node].first_edge);

    switch (graph->nodes[node].kind) {
    case NODE_INSTANCE:
        *count = graph_class(graph, node)->slots->len;
        break;
    case NODE_ARRAY:
        *count = *edges++;
        break;
    case NODE_CLASS:
        *count = graph_class(graph, node)->statics->len;
        break;
    default:
        *count = 0;
    }
    return edges;
}

const struct dump_field *graph_edge_field(const struct graph *graph, uint32_t node, uint32_t edge)
{
    const struct dump_class *class = graph_class(graph, node);

    if (graph->nodes[node].kind == NODE_INSTANCE)
        return g_array_index(class->slots, struct dump_slot, edge).field;
    if (graph->nodes[node].kind == NODE_CLASS)
        return &g_array_index(class->statics, struct dump_field, edge);
    return &class->element;
}

uint32_t graph_follow(const struct graph *graph, uint32_t node, const char *owner, const char *name)
{
    uint32_t count;
    int slot;

    if (node == NO_NODE || graph->nodes[node].kind != NODE_INSTANCE)
        return NO_NODE;
    slot = dump_class_slot(graph_class(graph, node), owner, name);
    return slot < 0 ? NO_NODE : graph_edges(graph, node, &count)[slot];
}

uint32_t graph_next_instance(const struct graph *graph, const struct dump_class *class, uint32_t node)
{
    for (; class && node < graph->count; node++)
        if (graph->nodes[node].class == class->number && graph->nodes[node].kind == NODE_INSTANCE)
            return node;
    return NO_NODE;
}

const struct dump_class *graph_core_class(const struct graph *graph, const char *name)
{
    for (guint i = 0; i < graph->catalog->classes->len; i++) {
        const struct dump_class *class = graph->catalog->classes->pdata[i];

        if (class->slots && !class->loader_id && g_str_equal(class->name, name))
            return class;
    }
    return NULL;
}
