#include "hprof/objects.h"

enum {
    BATCH = 128
};

struct builder {
    struct dump_objects *objects;
    struct dump_class *latest_class;
    uint32_t next_node; /* most objects follow the one before */
    /* References lead all over the heap, and are found much faster in batches. */
    uint64_t pending_ids[BATCH];
    uint32_t pending_edges[BATCH];
    guint pending;
};

uint32_t objects_find(const struct dump_objects *objects, uint64_t id)
{
    return id ? id_index_find(&objects->catalog->index, id & objects->catalog->address_mask) : NO_NODE;
}

uint64_t objects_id(const struct dump_objects *objects, uint32_t node)
{
    return g_array_index(objects->catalog->index.ids, uint64_t, node);
}

void objects_forget_ids(struct dump_objects *objects)
{
    id_index_clear(&objects->catalog->index);
}

/* NULL if there are too many. */
static uint32_t *add_edges(struct dump_objects *objects, uint32_t count)
{
    guint first = objects->edges->len;

    if (count >= UINT32_MAX - first) {
        input_fail(objects->catalog->input,
                   "this heap dump is unsupported: it has over 4 billion references.");
        return NULL;
    }
    if (count)
        g_array_set_size(objects->edges, first + count);
    return &g_array_index(objects->edges, uint32_t, first);
}

static uint32_t set_node(struct builder *builder, uint64_t id, const struct dump_class *class,
                         enum node_kind kind)
{
    struct dump_objects *objects = builder->objects;
    uint32_t node = builder->next_node < objects->count && objects_id(objects, builder->next_node) == id
                        ? builder->next_node
                        : objects_find(objects, id);

    builder->next_node = node + 1;
    if (node != NO_NODE)
        objects->nodes[node] = (struct dump_node){class ? class->number : 0, kind, objects->edges->len};
    return node;
}

static struct dump_class *find_class(struct builder *builder, uint64_t id)
{
    if (!builder->latest_class || builder->latest_class->id != id)
        builder->latest_class = id_table_get(builder->objects->catalog->classes_by_id, id);
    return builder->latest_class;
}

static void resolve_pending(struct builder *builder)
{
    struct id_index *index = &builder->objects->catalog->index;

    id_index_prefetch(index, builder->pending_ids, builder->pending);
    for (guint i = 0; i < builder->pending; i++)
        g_array_index(builder->objects->edges, uint32_t, builder->pending_edges[i]) =
            id_index_find(index, builder->pending_ids[i]);
    builder->pending = 0;
}

static void set_edge(struct builder *builder, uint32_t *edge, uint64_t id)
{
    *edge = NO_NODE;
    if (!id)
        return;
    builder->pending_ids[builder->pending] = id & builder->objects->catalog->address_mask;
    builder->pending_edges[builder->pending] = edge - (uint32_t *)builder->objects->edges->data;
    if (++builder->pending == BATCH)
        resolve_pending(builder);
}

static void add_instance(void *context, uint64_t id, uint64_t class_id, const uint8_t *values, uint32_t size)
{
    struct builder *builder = context;
    struct dump_objects *objects = builder->objects;
    struct dump_class *class = find_class(builder, class_id);
    uint32_t *edges;

    if (!class || (!class->kind && !catalog_lay_out(objects->catalog, class)))
        return;
    if (size != class->size) {
        input_fail_damaged(objects->catalog->input, "an object that does not fit its class");
        return;
    }
    set_node(builder, id, class, NODE_INSTANCE);
    edges = add_edges(objects, class->slots->len);
    for (guint i = 0; edges && i < class->slots->len; i++) {
        const uint8_t *value = values + g_array_index(class->slots, struct dump_slot, i).offset;

        set_edge(builder, &edges[i], hprof_id_at(objects->catalog->input, value, 0));
    }
}

static void add_object_array(void *context, uint64_t id, uint64_t class_id, uint32_t length)
{
    struct builder *builder = context;
    uint32_t *count;

    set_node(builder, id, find_class(builder, class_id), NODE_ARRAY);
    count = add_edges(builder->objects, 1);
    if (count)
        *count = length;
}

static void add_elements(void *context, const uint8_t *ids, uint32_t count)
{
    struct dump_objects *objects = ((struct builder *)context)->objects;
    uint32_t *edges = add_edges(objects, count);

    for (uint32_t i = 0; edges && i < count; i++)
        set_edge(context, &edges[i], hprof_id_at(objects->catalog->input, ids, i));
}

static void add_primitive_array(void *context, uint64_t id, enum hprof_type type, uint32_t length,
                                G_GNUC_UNUSED const uint8_t *values, G_GNUC_UNUSED uint32_t size)
{
    struct dump_objects *objects = ((struct builder *)context)->objects;
    uint32_t node = set_node(context, id, objects->catalog->primitive_arrays[type], NODE_LEAF);

    if (node != NO_NODE)
        objects->nodes[node].first_edge = length;
}

static void add_class(struct builder *builder, const struct dump_class *class)
{
    struct dump_objects *objects = builder->objects;
    uint32_t *edges;

    objects->class_nodes[class->number] = set_node(builder, class->id, class, NODE_CLASS);
    edges = add_edges(objects, class->statics->len);
    for (guint i = 0; edges && i < class->statics->len; i++)
        edges[i] = objects_find(objects, g_array_index(class->statics, struct dump_slot, i).value);
}

struct dump_objects *objects_read(struct input *input, uint64_t address_mask, struct names *names)
{
    static const struct hprof_visitor VISITOR = {
        .instance = add_instance,
        .object_array = add_object_array,
        .elements = add_elements,
        .primitive_array = add_primitive_array,
    };
    struct catalog *catalog = catalog_read(input, address_mask, names);
    struct dump_objects *objects;
    struct builder builder = {0};

    if (!catalog)
        return NULL;
    objects = g_new(struct dump_objects, 1);
    *objects = (struct dump_objects){
        .catalog = catalog,
        .count = catalog->index.ids->len,
        .nodes = g_new0(struct dump_node, catalog->index.ids->len),
        .edges = g_array_sized_new(false, false, sizeof(uint32_t), 1),
        .class_nodes = g_new(uint32_t, catalog->classes->len),
    };
    builder.objects = objects;
    for (guint i = 0; i < catalog->classes->len; i++)
        add_class(&builder, catalog->classes->pdata[i]);
    if (!hprof_visit(input, &VISITOR, &builder)) {
        objects_free(objects);
        return NULL;
    }
    resolve_pending(&builder);
    return objects;
}

void objects_free(struct dump_objects *objects)
{
    if (!objects)
        return;
    catalog_free(objects->catalog);
    g_free(objects->nodes);
    g_array_unref(objects->edges);
    g_free(objects->class_nodes);
    g_free(objects);
}

const char *objects_class_name(const struct dump_objects *objects, uint32_t node)
{
    return objects->nodes[node].kind == NODE_CLASS ? "java.lang.Class" : objects_class(objects, node)->name;
}

const uint32_t *objects_edges(const struct dump_objects *objects, uint32_t node, uint32_t *count)
{
    const uint32_t *edges = &g_array_index(objects->edges, uint32_t, objects->nodes[node].first_edge);

    switch (objects->nodes[node].kind) {
    case NODE_INSTANCE:
        *count = objects_class(objects, node)->slots->len;
        break;
    case NODE_ARRAY:
        *count = *edges++;
        break;
    case NODE_CLASS:
        *count = objects_class(objects, node)->statics->len;
        break;
    default:
        *count = 0;
    }
    return edges;
}

uint32_t objects_follow(const struct dump_objects *objects, uint32_t node, const char *owner,
                        const char *name)
{
    uint32_t count;
    int slot;

    if (node == NO_NODE || objects->nodes[node].kind != NODE_INSTANCE)
        return NO_NODE;
    slot = dump_class_slot(objects_class(objects, node), owner, name);
    return slot < 0 ? NO_NODE : objects_edges(objects, node, &count)[slot];
}

uint32_t objects_next_instance(const struct dump_objects *objects, const struct dump_class *class,
                               uint32_t node)
{
    for (; class && node < objects->count; node++)
        if (objects->nodes[node].class == class->number && objects->nodes[node].kind == NODE_INSTANCE)
            return node;
    return NO_NODE;
}

const struct dump_class *objects_core_class(const struct dump_objects *objects, const char *name)
{
    for (guint i = 0; i < objects->catalog->classes->len; i++) {
        const struct dump_class *class = objects->catalog->classes->pdata[i];

        if (class->slots && !class->loader_id && g_str_equal(class->name, name))
            return class;
    }
    return NULL;
}
