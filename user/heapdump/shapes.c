#include "heapdump/shapes.h"

enum {
    LONGEST_PATH = 48,
    MOST_SHAPES = 100000, /* between restarts, give or take the roots and cuts */
    /* A map within a map is no recursion, so the JDK's fields and arrays may come this often in a path. */
    MOST_JDK_REPEATS = 4,
};

struct shapes {
    const struct search *search;
    GPtrArray *all;
    GHashTable *known;
    uint32_t *by_node; /* a shape's number; those before `first` are stale */
    uint32_t first;
};

/* Either end of a JDK list is the same step. */
static bool is_list_end(const struct dump_field *field)
{
    static const char *const ENDS[] = {"first", "last", "head", "tail", NULL};

    return field && !field->is_static && !field->owner->loader_id && g_strv_contains(ENDS, field->name);
}

static const void *step_identity(const struct shape *shape)
{
    if (shape->kind == STEP_ROOT)
        return shape->root->frame;
    return is_list_end(shape->field) ? (const void *)shape->field->owner->fields : shape->field;
}

static bool is_virtual(const struct root *root)
{
    return root->thread && root->thread->is_virtual;
}

static guint hash_shape(gconstpointer key)
{
    const struct shape *shape = key;

    return (g_direct_hash(shape->before) * 31 + g_direct_hash(step_identity(shape))) * 31 +
           g_direct_hash(shape->key);
}

static gboolean are_alike(gconstpointer left, gconstpointer right)
{
    const struct shape *a = left, *b = right;

    return a->before == b->before && a->kind == b->kind && a->key == b->key &&
           step_identity(a) == step_identity(b) &&
           (a->kind != STEP_ROOT ||
            (a->root->kind == b->root->kind && is_virtual(a->root) == is_virtual(b->root)));
}

static void free_shape(gpointer data)
{
    struct shape *shape = data;

    if (shape && shape->threads)
        g_hash_table_unref(shape->threads);
    g_free(shape);
}

struct shapes *shapes_new(const struct search *search)
{
    struct shapes *shapes = g_new(struct shapes, 1);

    *shapes = (struct shapes){
        .search = search,
        .all = g_ptr_array_new_with_free_func(free_shape),
        .known = g_hash_table_new(hash_shape, are_alike),
        .by_node = g_new0(uint32_t, search->graph->count),
    };
    g_ptr_array_add(shapes->all, NULL); /* so that 0 is stale */
    shapes_restart(shapes);
    return shapes;
}

void shapes_free(struct shapes *shapes)
{
    if (!shapes)
        return;
    g_hash_table_unref(shapes->known);
    g_ptr_array_unref(shapes->all);
    g_free(shapes->by_node);
    g_free(shapes);
}

void shapes_restart(struct shapes *shapes)
{
    g_hash_table_remove_all(shapes->known);
    shapes->first = shapes->all->len;
}

static struct shape *intern(struct shapes *shapes, const struct shape *wanted)
{
    struct shape *shape = g_hash_table_lookup(shapes->known, wanted);

    if (!shape) {
        shape = g_memdup2(wanted, sizeof(*wanted));
        shape->number = shapes->all->len;
        shape->depth = shape->before ? shape->before->depth + 1 : 0;
        g_ptr_array_add(shapes->all, shape);
        g_hash_table_add(shapes->known, shape);
    }
    if (shape->field != wanted->field)
        shape->other_end = wanted->field;
    return shape;
}

static struct shape *begin(struct shapes *shapes, const struct root *root)
{
    struct shape *shape = intern(shapes, &(struct shape){.kind = STEP_ROOT, .root = root});

    if (root->thread) {
        shape->threads = shape->threads ?: g_hash_table_new(NULL, NULL);
        g_hash_table_add(shape->threads, root->thread);
    }
    return shape;
}

/* A link leads to another object of the class that declares it. */
static bool is_link(const struct graph *graph, const struct dump_field *field, uint32_t node)
{
    if (field->is_static || graph->nodes[node].kind != NODE_INSTANCE)
        return false;
    for (const struct dump_class *class = graph_class(graph, node); class; class = class->super)
        if (class == field->owner)
            return true;
    return false;
}

static void note_link(struct shape *shape, const struct dump_field *field)
{
    for (guint i = 0; i < SHAPE_LINKS; i++) {
        if (!shape->links[i] || shape->links[i] == field) {
            shape->links[i] = field;
            return;
        }
    }
}

/* The earlier step that this one repeats, or NULL. */
static struct shape *find_recursion(struct shape *shape, const struct dump_field *field)
{
    bool is_general = !field->owner->loader_id || field == &field->owner->element;
    struct shape *latest = NULL;
    guint count = 0;

    for (; shape; shape = shape->before)
        if (shape->field == field && !count++)
            latest = shape;
    return is_general && count < MOST_JDK_REPEATS ? NULL : latest;
}

const struct shape *shape_root(const struct shape *shape)
{
    while (shape->before)
        shape = shape->before;
    return shape;
}

bool is_thread_local_value(const struct dump_field *field)
{
    return field && dump_field_is(field, "java.lang.ThreadLocal$ThreadLocalMap$Entry", "value");
}

static const struct dump_field *find_thread_local(const struct search *search, uint32_t entry)
{
    uint32_t key = graph_follow(search->graph, entry, "java.lang.ref.Reference", "referent");
    const struct dump_field *field =
        search_reached(search, key) && !search_root(search, key) ? search_field(search, key) : NULL;

    return field && field != &field->owner->element ? field : NULL;
}

static struct shape *extend(struct shapes *shapes, struct shape *before, uint32_t node)
{
    const struct search *search = shapes->search;
    const struct dump_field *field = search_field(search, node);
    struct shape step = {.before = before, .kind = field ? STEP_FIELD : STEP_CLASS, .field = field}, *earlier;

    if (before->kind == STEP_CUT)
        return before;
    if (field && is_link(search->graph, field, node)) {
        note_link(before, field);
        return before;
    }
    earlier = field ? find_recursion(before, field) : NULL;
    if (earlier) {
        earlier->recurs = true;
        return earlier;
    }
    if (is_thread_local_value(field))
        step.key = find_thread_local(search, search_parent(search, node));
    if (before->depth == LONGEST_PATH ||
        (shapes->all->len - shapes->first > MOST_SHAPES && !g_hash_table_contains(shapes->known, &step)))
        step = (struct shape){.before = before, .kind = STEP_CUT};
    return intern(shapes, &step);
}

const struct shape *shapes_of(struct shapes *shapes, uint32_t node)
{
    uint32_t *by_node = shapes->by_node, below = NO_NODE;
    struct shape *shape;

    /* A list may be millions long, so the way back down is kept in the entries that it will fill. */
    while (by_node[node] < shapes->first && !search_root(shapes->search, node)) {
        by_node[node] = below;
        below = node;
        node = search_parent(shapes->search, node);
    }
    if (by_node[node] < shapes->first)
        by_node[node] = begin(shapes, search_root(shapes->search, node))->number;
    shape = shapes->all->pdata[by_node[node]];
    while (below != NO_NODE) {
        node = below;
        below = by_node[node];
        shape = extend(shapes, shape, node);
        by_node[node] = shape->number;
    }
    return shape;
}
