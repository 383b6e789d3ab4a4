#include "hotspot/survey/class_roll.h"

#include "base/hash.h"
#include "hotspot/classes.h"

enum {
    MOST_VTABLES = 16,
    LISTING_ATTEMPTS = 8,
    BUILT_IN_LOADERS = 2, /* beside the boot loader */
};

struct listing {
    struct class_roll *roll;
    struct jvm *jvm;
    uint32_t loader_data, next, subclass, sibling;
    uint32_t data_loader, data_next, data_klasses, data_is_hidden, data_bytes;
};

/* A class that only a hidden one's data holds can go while its loader stays. */
static struct loader *list_loader(struct listing *at, uint64_t data, uint8_t head[HEAD_LIMIT])
{
    struct loader *loader;
    uint64_t object;

    if (!jvm_read(at->jvm, data, head, at->data_bytes))
        return NULL;
    object = head_member(head, at->data_loader);
    loader = g_new0(struct loader, 1);
    loader->slot = at->jvm->metadata.mirror_is_handle ? object : data + at->data_loader;
    g_hash_table_insert(at->roll->loader_by_data, GSIZE_TO_POINTER(data), loader);
    if (at->data_is_hidden && head[at->data_is_hidden])
        return loader;
    loader->is_built_in = !object;
    if (object)
        g_ptr_array_add(at->roll->doubtful, loader);
    return loader;
}

/* False if it is unreadable, or was listed before. */
static bool list_class(struct listing *at, uint64_t address, uint8_t head[HEAD_LIMIT])
{
    struct class_roll *roll = at->roll;
    uint8_t data_head[HEAD_LIMIT];
    struct loader *loader;
    gpointer name;
    uint64_t data;

    if (!address || class_roll_loader(roll, address) || roll->classes->len >= MOST_KLASSES ||
        !jvm_read(at->jvm, address, head, roll->head_bytes))
        return false;
    data = head_member(head, at->loader_data);
    name = GSIZE_TO_POINTER(head_member(head, at->jvm->code.klass_name));
    loader =
        g_hash_table_lookup(roll->loader_by_data, GSIZE_TO_POINTER(data)) ?: list_loader(at, data, data_head);
    if (!loader || !name)
        return false;
    g_hash_table_insert(roll->loader_by_class, GSIZE_TO_POINTER(address), loader);
    g_array_append_val(roll->classes, address);
    if (!g_hash_table_contains(roll->newest_by_name, name))
        g_hash_table_insert(roll->newest_by_name, name, GSIZE_TO_POINTER(address));
    if (g_hash_table_size(roll->vtables) < MOST_VTABLES)
        g_hash_table_add(roll->vtables, GSIZE_TO_POINTER(head_member(head, 0)));
    return true;
}

static void list_by_loader(struct listing *at)
{
    uint64_t data = vm_static(at->jvm->vm, "ClassLoaderDataGraph::_head", WORD);
    uint8_t head[HEAD_LIMIT], data_head[HEAD_LIMIT];

    for (guint i = 0; data && i < MOST_KLASSES; i++, data = head_member(data_head, at->data_next)) {
        if (g_hash_table_contains(at->roll->loader_by_data, GSIZE_TO_POINTER(data)) ||
            !list_loader(at, data, data_head))
            return;
        for (uint64_t address = head_member(data_head, at->data_klasses); list_class(at, address, head);)
            address = head_member(head, at->next);
    }
}

/* JDK 8 does not export a loader's list. */
static void list_by_superclass(struct listing *at)
{
    g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(uint64_t));
    uint8_t head[HEAD_LIMIT];

    g_array_append_vals(waiting, &(uint64_t){class_find_core(at->jvm, "java/lang/Object")}, 1);
    while (waiting->len) {
        uint64_t address = g_array_index(waiting, uint64_t, waiting->len - 1);

        g_array_set_size(waiting, waiting->len - 1);
        if (list_class(at, address, head))
            g_array_append_vals(
                waiting, (uint64_t[]){head_member(head, at->sibling), head_member(head, at->subclass)}, 2);
    }
}

static bool list_afresh(struct listing *at)
{
    struct class_roll *roll = at->roll;

    g_hash_table_remove_all(roll->loader_by_class);
    g_hash_table_remove_all(roll->newest_by_name);
    g_hash_table_remove_all(roll->vtables);
    g_hash_table_remove_all(roll->loader_by_data);
    g_array_set_size(roll->classes, 0);
    g_ptr_array_set_size(roll->doubtful, 0);
    (at->data_klasses && at->next ? list_by_loader : list_by_superclass)(at);
    return classes_are_all_listed(at->jvm, roll->loader_by_class);
}

static uint32_t optional_offset(struct vmstructs *vm, const char *names)
{
    return vm_has(vm, names) ? vm_offset(vm, names) : 0;
}

static struct listing read_offsets(struct class_roll *roll, struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;
    struct listing at = {
        roll,
        jvm,
        .loader_data = vm_offset(vm, KLASS_LOADER),
        .next = optional_offset(vm, "Klass::_next_link"),
        .subclass = vm_offset(vm, "Klass::_subklass"),
        .sibling = vm_offset(vm, "Klass::_next_sibling"),
        .data_loader = vm_offset(vm, "ClassLoaderData::_class_loader"),
        .data_next = vm_offset(vm, "ClassLoaderData::_next"),
        .data_klasses = optional_offset(vm, "ClassLoaderData::_klasses"),
        .data_is_hidden =
            optional_offset(vm, "ClassLoaderData::_has_class_mirror_holder|ClassLoaderData::_is_anonymous"),
    };
    const uint32_t in_head[] = {at.loader_data,
                                at.next,
                                at.subclass,
                                at.sibling,
                                jvm->code.klass_name,
                                jvm->code.klass_super,
                                jvm->code.klass_layout_helper,
                                jvm->metadata.klass_mirror};
    uint32_t last = 0,
             data_last = MAX(MAX(at.data_loader, at.data_next), MAX(at.data_klasses, at.data_is_hidden));

    for (guint i = 0; i < G_N_ELEMENTS(in_head); i++)
        last = MAX(last, in_head[i]);
    vm_expect(vm, last <= HEAD_LIMIT - WORD, "the layout of a class");
    vm_expect(vm, data_last <= HEAD_LIMIT - WORD, "the layout of a class loader's data");
    roll->head_bytes = last + WORD;
    at.data_bytes = data_last + WORD;
    return at;
}

bool class_roll_read(struct class_roll *roll, struct jvm *jvm, GError **error)
{
    struct listing listing;

    *roll = (struct class_roll){
        .loader_by_class = g_hash_table_new(hash_number, NULL),
        .newest_by_name = g_hash_table_new(hash_number, NULL),
        .vtables = g_hash_table_new(NULL, NULL),
        .loader_by_data = g_hash_table_new_full(hash_number, NULL, NULL, g_free),
        .classes = g_array_new(false, false, sizeof(uint64_t)),
        .doubtful = g_ptr_array_new(),
    };
    listing = read_offsets(roll, jvm);
    /* JDK 8 does not say which data is a hidden class's, and that has the object of its host's loader. */
    roll->built_in_unfound = listing.data_is_hidden ? BUILT_IN_LOADERS : G_MAXUINT;
    if (!vm_check(jvm->vm, error))
        return false;
    for (int i = 0; i < LISTING_ATTEMPTS; i++) {
        if (list_afresh(&listing))
            return vm_check(jvm->vm, error);
    }
    return fail(error, "its classes kept changing while they were listed, or are damaged. Try again later.");
}

void class_roll_clear(struct class_roll *roll)
{
    g_clear_pointer(&roll->loader_by_class, g_hash_table_unref);
    g_clear_pointer(&roll->newest_by_name, g_hash_table_unref);
    g_clear_pointer(&roll->vtables, g_hash_table_unref);
    g_clear_pointer(&roll->loader_by_data, g_hash_table_unref);
    g_clear_pointer(&roll->classes, g_array_unref);
    g_clear_pointer(&roll->doubtful, g_ptr_array_unref);
}
