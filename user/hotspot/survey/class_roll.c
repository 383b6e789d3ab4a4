#include "hotspot/survey/class_roll.h"

#include "base/hash.h"
#include "hotspot/classes.h"
#include "hotspot/loader_data.h"

enum {
    MOST_VTABLES = 16,
    LISTING_ATTEMPTS = 8,
    BUILT_IN_LOADERS = 2, /* beside the boot loader */
};

struct listing {
    struct class_roll *roll;
    struct jvm *jvm;
    uint32_t loader_data, next, subclass, sibling;
    struct loader_layout data;
};

static struct loader *list_loader(struct listing *at, uint64_t address, struct loader_data *data)
{
    struct loader *loader;

    if (!loader_data_read(at->jvm, &at->data, address, data))
        return NULL;
    loader = g_new0(struct loader, 1);
    loader->slot = at->jvm->metadata.mirror_is_handle ? data->object : address + at->data.object;
    g_hash_table_insert(at->roll->loader_by_data, GSIZE_TO_POINTER(address), loader);
    if (data->is_hidden)
        return loader;
    loader->is_built_in = !data->object;
    if (data->object)
        g_ptr_array_add(at->roll->doubtful, loader);
    return loader;
}

/* False if it is unreadable, or was listed before. */
static bool list_class(struct listing *at, uint64_t address, uint8_t head[HEAD_LIMIT])
{
    struct class_roll *roll = at->roll;
    struct loader *loader;
    gpointer name;
    uint64_t data;

    if (!address || class_roll_loader(roll, address) || roll->classes->len >= MOST_KLASSES ||
        !jvm_read(at->jvm, address, head, roll->head_bytes))
        return false;
    data = head_member(head, at->loader_data);
    name = GSIZE_TO_POINTER(head_member(head, at->jvm->code.klass_name));
    loader = g_hash_table_lookup(roll->loader_by_data, GSIZE_TO_POINTER(data))
                 ?: list_loader(at, data, &(struct loader_data){0});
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
    uint64_t address = loader_data_first(at->jvm->vm);
    uint8_t head[HEAD_LIMIT];
    struct loader_data data;

    for (guint i = 0; address && i < MOST_KLASSES; i++, address = data.next) {
        if (g_hash_table_contains(at->roll->loader_by_data, GSIZE_TO_POINTER(address)) ||
            !list_loader(at, address, &data))
            return;
        for (uint64_t klass = data.klasses; list_class(at, klass, head);)
            klass = head_member(head, at->next);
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
    (at->data.klasses && at->next ? list_by_loader : list_by_superclass)(at);
    return classes_are_all_listed(at->jvm, roll->loader_by_class);
}

static struct listing read_offsets(struct class_roll *roll, struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;
    struct listing at = {
        roll,
        jvm,
        .loader_data = vm_offset(vm, KLASS_LOADER),
        .next = vm_optional_offset(vm, "Klass::_next_link"),
        .subclass = vm_offset(vm, "Klass::_subklass"),
        .sibling = vm_offset(vm, "Klass::_next_sibling"),
        .data = loader_layout_read(vm),
    };
    const uint32_t in_head[] = {at.loader_data,
                                at.next,
                                at.subclass,
                                at.sibling,
                                jvm->code.klass_name,
                                jvm->code.klass_super,
                                jvm->code.klass_layout_helper,
                                jvm->metadata.klass_mirror};
    uint32_t last = 0;

    for (guint i = 0; i < G_N_ELEMENTS(in_head); i++)
        last = MAX(last, in_head[i]);
    vm_expect(vm, last <= HEAD_LIMIT - WORD, "the layout of a class");
    roll->head_bytes = last + WORD;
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
    roll->built_in_unfound = listing.data.is_hidden ? BUILT_IN_LOADERS : G_MAXUINT;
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
