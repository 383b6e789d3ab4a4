#include "hprof/roots.h"

#define VIRTUAL_THREAD "java.lang.VirtualThread"
#define CONTINUATION "jdk.internal.vm.Continuation"

static void free_thread(gpointer data)
{
    g_free(((struct dump_thread *)data)->name);
    g_free(data);
}

static struct dump_thread *add_thread(struct dump_roots *roots, const struct dump_objects *objects,
                                      uint32_t node)
{
    struct dump_thread *thread = g_new0(struct dump_thread, 1);
    uint32_t name = objects_follow(objects, node, "java.lang.Thread", "name");
    uint32_t bytes = name != NO_NODE && objects->nodes[name].kind == NODE_LEAF
                         ? name
                         : objects_follow(objects, name, "java.lang.String", "value");

    thread->is_virtual = g_str_equal(objects_class_name(objects, node), VIRTUAL_THREAD);
    if (bytes != NO_NODE) {
        thread->name_id = objects_id(objects, name);
        thread->name_bytes_id = objects_id(objects, bytes);
    }
    g_ptr_array_add(roots->threads, thread);
    return thread;
}

/* JDK 21 lists a mounted virtual thread's frames on top of its carrier's. */
static guint count_mounted_frames(const GPtrArray *frames)
{
    for (guint depth = frames ? frames->len : 0; depth; depth--) {
        const struct frame *frame = frames->pdata[depth - 1];

        if (!g_strcmp0(frame->class_name, CONTINUATION) && !g_strcmp0(frame->method, "enter"))
            return depth;
    }
    return 0;
}

/* Those that the dump does not list as threads. */
static void add_virtual_threads(struct dump_roots *roots, const struct dump_objects *objects,
                                GHashTable *by_node)
{
    const struct dump_class *class = objects_core_class(objects, VIRTUAL_THREAD);

    for (uint32_t node = 0; (node = objects_next_instance(objects, class, node)) != NO_NODE; node++) {
        struct dump_thread *carrier;
        uint32_t continuation;

        if (id_table_get(by_node, node))
            continue;
        carrier = id_table_get(by_node, objects_follow(objects, node, VIRTUAL_THREAD, "carrierThread"));
        continuation = objects_follow(objects, node, VIRTUAL_THREAD, "cont");
        if (carrier && !carrier->mounted) {
            struct dump_root root = {
                .kind = ROOT_THREAD, .node = node, .thread = add_thread(roots, objects, node)};

            carrier->mounted = root.thread;
            carrier->mounted_frames = count_mounted_frames(carrier->frames);
            g_array_append_val(roots->list, root);
        } else if (objects_follow(objects, continuation, CONTINUATION, "tail") != NO_NODE) {
            roots->omit_unmounted = true;
        }
    }
}

static void add_threads(struct dump_roots *roots, const struct dump_objects *objects, GHashTable *by_serial)
{
    g_autoptr(GHashTable) by_node = id_table_new(NULL);

    for (guint i = 0; i < objects->catalog->roots->len; i++) {
        const struct hprof_root *record = &g_array_index(objects->catalog->roots, struct hprof_root, i);
        struct dump_root root = {.kind = ROOT_THREAD};

        if (record->kind != HPROF_ROOT_THREAD)
            continue;
        root.node = objects_find(objects, record->id);
        if (root.node == NO_NODE)
            continue;
        root.thread = add_thread(roots, objects, root.node);
        root.thread->frames = catalog_trace(objects->catalog, record->place);
        id_table_set(by_serial, record->thread, root.thread);
        id_table_set(by_node, root.node, root.thread);
        g_array_append_val(roots->list, root);
    }
    add_virtual_threads(roots, objects, by_node);
}

static enum root_kind kind_of(const struct hprof_root *record)
{
    switch (record->kind) {
    case HPROF_ROOT_JAVA_FRAME:
        return ROOT_LOCAL;
    case HPROF_ROOT_JNI_LOCAL:
        return ROOT_JNI_LOCAL;
    case HPROF_ROOT_JNI_GLOBAL:
        return ROOT_GLOBAL;
    default:
        return ROOT_JVM;
    }
}

/* Backwards, so that of the frames that share an object the outermost comes first: it holds it longest. */
static void add_others(struct dump_roots *roots, const struct dump_objects *objects, GHashTable *threads)
{
    for (guint i = objects->catalog->roots->len; i--;) {
        const struct hprof_root *record = &g_array_index(objects->catalog->roots, struct hprof_root, i);
        struct dump_thread *thread = id_table_get(threads, record->thread);
        struct dump_root root = {
            .kind = kind_of(record), .node = objects_find(objects, record->id), .thread = thread};

        if (root.node == NO_NODE || record->kind == HPROF_ROOT_THREAD)
            continue;
        if (thread && thread->frames && record->place < thread->frames->len)
            root.frame = thread->frames->pdata[record->place];
        if (thread && record->place < thread->mounted_frames)
            root.thread = thread->mounted;
        g_array_append_val(roots->list, root);
    }
}

void dump_roots_init(struct dump_roots *roots, const struct dump_objects *objects)
{
    g_autoptr(GHashTable) threads = id_table_new(NULL);

    *roots = (struct dump_roots){
        .list = g_array_new(false, false, sizeof(struct dump_root)),
        .threads = g_ptr_array_new_with_free_func(free_thread),
    };
    add_threads(roots, objects, threads);
    add_others(roots, objects, threads);
}

void dump_roots_clear(struct dump_roots *roots)
{
    g_clear_pointer(&roots->list, g_array_unref);
    g_clear_pointer(&roots->threads, g_ptr_array_unref);
}
