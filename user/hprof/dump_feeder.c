#include "hprof/dump_feeder.h"

#include "graph/marker.h"
#include "hprof/dump_names.h"
#include "hprof/sizes.h"

enum {
    AREA_SHIFT = 22,
    NEARBY_NODES = 64,
    PREPARED = 16,
    PREPARED_EDGES = 4,
};

struct class_facts {
    bool is_unloadable, is_latest_copy;
};

struct dump_feeder {
    struct feeder feeder;
    struct dump_objects *objects;
    struct dump_roots roots;
    struct sizing sizing;
    GPtrArray *classes;        /* in the order of compare_class_names() */
    struct class_facts *facts; /* by a class's number */
    struct reference *references;
    uint32_t latest;
};

static struct dump_feeder *dump_of(const struct feeder *feeder)
{
    return (struct dump_feeder *)feeder;
}

static uint32_t node_at(uint64_t address)
{
    return (address >> DUMP_ADDRESS_SHIFT) - 1;
}

static void add(struct dump_feeder *dump, struct object *object, uint32_t node, const struct field *field)
{
    dump->references[object->count] = (struct reference){dump_feeder_address(node), 0, field};
    object->count += node != NO_NODE;
}

static inline __attribute__((always_inline)) void prefetch_marks(const struct dump_feeder *dump,
                                                                 uint32_t node)
{
    uint32_t count;
    const uint32_t *edges = objects_edges(dump->objects, node, &count);

    for (uint32_t i = 0; i < MIN(count, PREPARED_EDGES); i++)
        areas_prefetch_mark(&dump->feeder.areas, dump_feeder_address(edges[i]));
}

static enum opening open_object(struct feeder *feeder, uint64_t address, bool may_fetch,
                                struct object *object)
{
    struct dump_feeder *dump = dump_of(feeder);
    uint32_t node = node_at(address), ahead, count;
    const struct dump_class *class;
    const uint32_t *edges;
    const GArray *slots;
    enum node_kind kind;

    if (!may_fetch && node - dump->latest + NEARBY_NODES > 2 * NEARBY_NODES)
        return NOT_AT_HAND;
    /* A chain of neighbours mostly goes on the same way. */
    ahead = node + (node - dump->latest) * PREPARED;
    if (!may_fetch && ahead < dump->objects->count)
        prefetch_marks(dump, ahead);
    dump->latest = node;
    class = objects_class(dump->objects, node);
    kind = dump->objects->nodes[node].kind;
    edges = objects_edges(dump->objects, node, &count);
    slots = kind == NODE_CLASS ? class->statics : class->slots;
    *object = (struct object){kind == NODE_CLASS ? dump->objects->catalog->class_kind : class->kind,
                              sizing_of(&dump->sizing, dump->objects, node),
                              .length = kind == NODE_ARRAY && count > SHORT_ARRAY ? count : 0,
                              .references = dump->references,
                              .has_root_statics = dump->facts[class->number].is_latest_copy};
    for (uint32_t i = 0; i < count && !object->length; i++)
        add(dump, object, edges[i],
            kind == NODE_ARRAY ? NULL : g_array_index(slots, struct dump_slot, i).field);
    if (kind != NODE_CLASS && dump->facts[class->number].is_unloadable)
        add(dump, object, dump->objects->class_nodes[class->number], &CLASS_OF_OBJECT);
    return OPENED;
}

static enum opening open_slice(struct feeder *feeder, uint64_t array, uint32_t first, uint32_t count,
                               struct object *slice)
{
    struct dump_feeder *dump = dump_of(feeder);
    uint32_t length;
    const uint32_t *edges = objects_edges(dump->objects, node_at(array), &length);

    *slice = (struct object){.references = dump->references};
    for (uint32_t i = 0; i < count; i++)
        add(dump, slice, edges[first + i], NULL);
    return OPENED;
}

/* Each call takes an entry one step further into the cache: its node, its edges, and their targets' marks. */
static guint prepare(struct feeder *feeder, const struct entry_to_read *entries, guint count,
                     G_GNUC_UNUSED bool are_new)
{
    const struct dump_objects *objects = dump_of(feeder)->objects;

    for (guint i = 2 * PREPARED; i < MIN(count, 3 * PREPARED); i++)
        __builtin_prefetch(&objects->nodes[node_at(entries[i].address)]);
    for (guint i = PREPARED; i < MIN(count, 2 * PREPARED); i++) {
        const struct dump_node *node = &objects->nodes[node_at(entries[i].address)];

        if (node->kind != NODE_LEAF)
            __builtin_prefetch(&g_array_index(objects->edges, uint32_t, node->first_edge));
    }
    for (guint i = 0; i < MIN(count, PREPARED); i++)
        prefetch_marks(dump_of(feeder), node_at(entries[i].address));
    return MIN(count, PREPARED);
}

static void offer_roots(struct feeder *feeder, struct marker *marker, enum tier tier)
{
    static const enum tier TIERS_OF[ROOT_KINDS] = {[ROOT_THREAD] = TIER_STATICS,
                                                   [ROOT_GLOBAL] = TIER_GLOBALS,
                                                   [ROOT_LOCAL] = TIER_LOCALS,
                                                   [ROOT_JNI_LOCAL] = TIER_LOCALS,
                                                   [ROOT_JVM] = TIER_JVM};
    struct dump_feeder *dump = dump_of(feeder);

    for (guint i = 0; i < dump->roots.list->len; i++) {
        const struct dump_root *root = &g_array_index(dump->roots.list, struct dump_root, i);
        const struct dump_thread *thread = root->kind == ROOT_JVM ? NULL : root->thread;

        if (TIERS_OF[root->kind] == tier)
            marker_offer(marker,
                         &(struct root){root->kind, thread ? thread->name : NULL,
                                        thread && thread->is_virtual, root->frame},
                         dump_feeder_address(root->node));
    }
    for (guint i = 0; tier == TIER_STATICS && i < dump->classes->len; i++) {
        uint32_t number = ((const struct dump_class *)dump->classes->pdata[i])->number;

        if (!dump->facts[number].is_unloadable)
            marker_offer(marker, &(struct root){.kind = ROOT_CLASS},
                         dump_feeder_address(dump->objects->class_nodes[number]));
    }
}

static int compare_classes(gconstpointer left, gconstpointer right)
{
    return compare_class_names((*(const struct dump_class *const *)left)->name,
                               (*(const struct dump_class *const *)right)->name);
}

/* HotSpot writes the newest loader's classes first, and the sort is stable. */
static void study_classes(struct dump_feeder *dump)
{
    struct catalog *catalog = dump->objects->catalog;
    guint most_references = SLICE_ELEMENTS;

    dump->classes = g_ptr_array_new();
    g_ptr_array_extend(dump->classes, catalog->classes, NULL, NULL);
    g_ptr_array_sort(dump->classes, compare_classes);
    dump->facts = g_new(struct class_facts, dump->classes->len);
    for (guint i = 0; i < dump->classes->len; i++) {
        struct dump_class *class = dump->classes->pdata[i];
        uint32_t loader = objects_find(dump->objects, class->loader_id);

        dump->facts[class->number] = (struct class_facts){
            loader != NO_NODE && !is_built_in_loader(objects_class_name(dump->objects, loader)),
            !i || class->name != ((const struct dump_class *)dump->classes->pdata[i - 1])->name};
        if (catalog_lay_out(catalog, class))
            most_references = MAX(most_references, MAX(class->slots->len, class->statics->len));
    }
    dump->references = g_new(struct reference, most_references + 1);
}

struct feeder *dump_feeder_new(struct dump_objects *objects)
{
    struct dump_feeder *dump = g_new(struct dump_feeder, 1);
    struct areas *areas = &dump->feeder.areas;

    *dump = (struct dump_feeder){{.names = objects->catalog->names,
                                  .offer_roots = offer_roots,
                                  .open = open_object,
                                  .open_slice = open_slice,
                                  .prepare = prepare},
                                 objects,
                                 .sizing = sizing_infer(objects)};
    study_classes(dump);
    dump_roots_init(&dump->roots, objects);
    objects_forget_ids(objects);
    areas_init(areas, dump_feeder_address(0), (uint64_t)objects->count << DUMP_ADDRESS_SHIFT, AREA_SHIFT,
               DUMP_ADDRESS_SHIFT);
    for (guint i = 0; i < areas->count; i++)
        areas->all[i].stable_top = UINT64_MAX;
    dump->feeder.used_bytes = objects->catalog->input->position;
    if (dump_names_read(objects->catalog, dump->roots.threads))
        return &dump->feeder;
    dump_feeder_free(&dump->feeder);
    return NULL;
}

void dump_feeder_free(struct feeder *feeder)
{
    struct dump_feeder *dump = dump_of(feeder);

    if (!dump)
        return;
    areas_clear(&feeder->areas);
    dump_roots_clear(&dump->roots);
    g_ptr_array_unref(dump->classes);
    g_free(dump->facts);
    g_free(dump->references);
    g_free(dump);
}

bool dump_feeder_omits_unmounted(const struct feeder *feeder)
{
    return dump_of(feeder)->roots.omit_unmounted;
}
