#include "graph/paths.h"

#include "base/hash.h"

enum {
    LONGEST_PATH = 48,
    /* A map within a map is no recursion, so a field of the JDK's may come this often in a path. */
    MOST_JDK_REPEATS = 4,
    SPARE_ROOM_DIVISOR = 4, /* for the nodes under links that were cut */
    MOST_ROOTS = 1 << 14,
};

struct link_key {
    const struct node *from;
    const struct field *field, *key;
    uint64_t tier;
};

struct root_key {
    const char *thread, *class_name, *method;
    uint32_t kind;
    uint16_t tier, is_virtual;
};

struct known_root {
    struct root_key key;
    struct root root;
    struct link *link;
};

static guint hash_pair(gconstpointer pair)
{
    return GPOINTER_TO_SIZE(pair) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

G_STATIC_ASSERT(sizeof(struct link_key) == sizeof(struct root_key));

static guint hash_key(gconstpointer key)
{
    return hash_bytes(key, sizeof(struct link_key));
}

static gboolean keys_are_equal(gconstpointer left, gconstpointer right)
{
    return memcmp(left, right, sizeof(struct link_key)) == 0;
}

static void free_node(gpointer node)
{
    g_free(((struct node *)node)->links);
    g_free(node);
}

void paths_init(struct paths *paths, struct names *names, guint room)
{
    *paths = (struct paths){
        .names = names,
        .links = g_ptr_array_new_with_free_func(g_free),
        .nodes = g_ptr_array_new_with_free_func(free_node),
        .other_nodes = g_hash_table_new(hash_pair, NULL),
        .other_links = g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL),
        .roots = g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL),
        .room = room,
    };
}

void paths_clear(struct paths *paths)
{
    g_clear_pointer(&paths->links, g_ptr_array_unref);
    g_clear_pointer(&paths->nodes, g_ptr_array_unref);
    g_clear_pointer(&paths->other_nodes, g_hash_table_unref);
    g_clear_pointer(&paths->other_links, g_hash_table_unref);
    g_clear_pointer(&paths->roots, g_hash_table_unref);
}

static struct link *add_link(struct paths *paths, struct link wanted)
{
    struct link *link = g_memdup2(&wanted, sizeof(wanted));

    link->id = paths->links->len;
    if (link->from) {
        link->depth = link->from->via->depth + 1;
        link->tier = link->from->via->tier;
    }
    g_ptr_array_add(paths->links, link);
    return link;
}

static struct link *intern_link(struct paths *paths, struct link_key key, struct link wanted)
{
    struct link *link = g_hash_table_lookup(paths->other_links, &key);

    if (!link) {
        link = add_link(paths, wanted);
        g_hash_table_insert(paths->other_links, g_memdup2(&key, sizeof(key)), link);
    }
    return link;
}

struct link *paths_root(struct paths *paths, const struct root *root, enum tier tier)
{
    struct known_root wanted = {
        {names_pattern(paths->names, root->thread), root->frame ? root->frame->class_name : NULL,
         root->frame ? root->frame->method : NULL, root->kind, tier, root->is_virtual},
        *root,
        NULL};
    struct known_root *known = g_hash_table_lookup(paths->roots, &wanted);

    if (!known && g_hash_table_size(paths->roots) >= MOST_ROOTS && (root->thread || root->frame))
        return paths_root(paths, &(struct root){root->kind, .is_virtual = root->is_virtual}, tier);
    if (!known) {
        known = g_memdup2(&wanted, sizeof(wanted));
        known->root.thread = wanted.key.thread ? names_string(paths->names, root->thread) : NULL;
        known->link = add_link(paths, (struct link){.root = &known->root, .tier = tier});
        g_hash_table_add(paths->roots, known);
    }
    if (wanted.key.thread && g_strcmp0(known->root.thread, root->thread) != 0)
        known->root.thread = wanted.key.thread;
    return known->link;
}

static struct link *cut_below(struct paths *paths, struct node *from, enum tier tier)
{
    if (from && from->via->is_cut)
        return from->via;
    if (paths->nodes->len > paths->room + paths->room / SPARE_ROOM_DIVISOR)
        from =
            g_hash_table_contains(paths->other_links, &(struct link_key){from, .tier = tier}) ? from : NULL;
    return intern_link(paths, (struct link_key){from, .tier = tier},
                       (struct link){.from = from, .tier = tier, .is_cut = true});
}

struct link *paths_cut(struct paths *paths, struct link *link)
{
    return link->is_cut ? link : cut_below(paths, link->nodes[0] ?: link->from, link->tier);
}

struct link *paths_find_link(struct paths *paths, struct node *from, const struct field *field,
                             const struct field *key, enum tier tier)
{
    bool is_last = from && (from->via->is_cut || from->via->depth == LONGEST_PATH ||
                            MAX(paths->nodes->len, paths->links->len) >= paths->room);
    struct link **link;

    if (!from || !field->declarer || key) {
        struct link_key wanted = {from, field, key, from ? from->via->tier : tier};

        if (is_last && !g_hash_table_contains(paths->other_links, &wanted))
            return cut_below(paths, from, wanted.tier);
        return intern_link(paths, wanted,
                           (struct link){.from = from, .field = field, .key = key, .tier = tier});
    }
    from->links = from->links ?: g_new0(struct link *, from->kind->field_count);
    link = &from->links[field->alike];
    if (!*link && field->role == FIELD_FORWARDS)
        *link = from->via;
    if (!*link)
        *link = is_last ? cut_below(paths, from, from->via->tier)
                        : add_link(paths,
                                   (struct link){.from = from, .field = &from->kind->fields[field->alike]});
    return *link;
}

static bool is_same_field(const struct field *a, const struct field *b)
{
    return a && b && a->name == b->name && a->owner == b->owner;
}

/* The link above that this one only repeats, or NULL. */
static struct link *find_fold(const struct link *link, const struct kind *kind)
{
    struct link *latest = NULL;
    guint repeats = 0;

    if (!link->from)
        return NULL;
    /* What was spilled lies somewhere below, but if it looks like the entries above, it mostly is one. */
    for (int i = 0; link->is_cut && i < 2; i++) {
        if (link->from->via->nodes[i] && link->from->via->nodes[i]->kind == kind)
            return link->from->via;
    }
    if (link->is_cut)
        return NULL;
    if (link->field->declarer && kind_extends(kind, link->field->declarer)) {
        link->from->via->chain = link->from->via->chain ?: link->field;
        return link->from->via;
    }
    for (const struct node *node = link->from; node; node = node->via->from) {
        if (is_same_field(node->via->field, link->field) && !repeats++)
            latest = node->via;
    }
    if (!latest || (is_jdk_class(link->field->owner) && repeats < MOST_JDK_REPEATS))
        return NULL;
    latest->recurs = true;
    return latest;
}

static struct node *add_node(struct paths *paths, struct link *link, const struct kind *kind)
{
    struct link *fold = find_fold(link, kind);
    struct node *node;

    if (!fold && paths->nodes->len > paths->room + paths->room / SPARE_ROOM_DIVISOR &&
        (link->from || !link->is_cut))
        fold = cut_below(paths, NULL, link->tier);
    if (fold)
        return paths_node(paths, fold, kind);
    node = g_new(struct node, 1);
    *node = (struct node){kind, link, .id = paths->nodes->len};
    g_ptr_array_add(paths->nodes, node);
    return node;
}

struct node *paths_find_node(struct paths *paths, struct link *link, const struct kind *kind)
{
    gpointer pair = GSIZE_TO_POINTER((uint64_t)link->id << 32 | kind->id);
    struct node *node = link->nodes[1] ? g_hash_table_lookup(paths->other_nodes, pair) : NULL;

    if (node)
        return node;
    node = add_node(paths, link, kind);
    if (!link->nodes[1])
        link->nodes[link->nodes[0] != NULL] = node;
    else if (g_hash_table_size(paths->other_nodes) < 2 * paths->room || node->via == link)
        g_hash_table_insert(paths->other_nodes, pair, node);
    return node;
}

const struct link *link_root(const struct link *link)
{
    while (link->from)
        link = link_above(link);
    return link;
}

bool link_is_within(const struct link *link, const struct link *top)
{
    while (link && link->depth > top->depth)
        link = link_above(link);
    return link == top;
}

bool link_is_of_action(const struct link *link)
{
    while (link && !(link->field && link->field->role == FIELD_ACTION))
        link = link_above(link);
    return link;
}
