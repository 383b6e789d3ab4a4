#include "hotspot/loaded.h"

#include "base/hash.h"
#include "hotspot/classes.h"
#include "hotspot/loader_data.h"

enum {
    MOST_CLASSES = 1 << 21,
    GRANULE_SHIFT = 16, /* in which the JVM commits its metaspace */
};

struct klass_offsets {
    uint32_t subclass, sibling, loader, bytes;
};

static bool read_offsets(struct jvm *jvm, struct klass_offsets *at)
{
    *at = (struct klass_offsets){vm_offset(jvm->vm, "Klass::_subklass"),
                                 vm_offset(jvm->vm, "Klass::_next_sibling"), vm_offset(jvm->vm, KLASS_LOADER),
                                 0};
    at->bytes =
        MAX(MAX(MAX(at->subclass, at->sibling), MAX(jvm->code.klass_name, jvm->code.klass_layout_helper)),
            MAX(jvm->metadata.klass_pool, at->loader));
    if (at->bytes > HEAD_LIMIT - WORD)
        return false;
    at->bytes += WORD;
    return true;
}

static int compare_addresses(gconstpointer left, gconstpointer right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

static void note_metadata(struct loaded *loaded, GHashTable *granules, uint64_t address)
{
    if (g_hash_table_add(granules, GSIZE_TO_POINTER(address >> GRANULE_SHIFT)))
        g_array_append_val(loaded->metadata, address);
}

/* JDK 8 does not export a loader's list of classes, so this goes down from Object. */
static bool read_classes(struct jvm *jvm, struct loaded *loaded)
{
    g_autoptr(GHashTable) granules = g_hash_table_new(hash_number, NULL);
    g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(uint64_t));
    uint8_t klass[HEAD_LIMIT];
    struct klass_offsets at;

    if (!read_offsets(jvm, &at))
        return false;
    g_array_append_vals(waiting, &(uint64_t){class_find_core(jvm, "java/lang/Object")}, 1);
    for (guint read = 0; waiting->len;) {
        uint64_t address = g_array_index(waiting, uint64_t, waiting->len - 1);

        g_array_set_size(waiting, waiting->len - 1);
        if (!address)
            continue;
        if (++read > MOST_CLASSES || !jvm_read(jvm, address, klass, at.bytes))
            return false;
        g_array_append_vals(waiting,
                            (uint64_t[]){head_member(klass, at.sibling), head_member(klass, at.subclass)}, 2);
        if ((int32_t)head_member(klass, jvm->code.klass_layout_helper) < 0) /* an array */
            continue;
        if (!g_hash_table_insert(
                loaded->classes, GSIZE_TO_POINTER(address),
                GSIZE_TO_POINTER(head_member(klass, jvm->code.klass_name) ^ head_member(klass, at.loader))))
            return false;
        note_metadata(loaded, granules, address);
        note_metadata(loaded, granules, head_member(klass, jvm->metadata.klass_pool));
    }
    g_array_sort(loaded->metadata, compare_addresses);
    return classes_are_all_listed(jvm, loaded->classes);
}

/* JDK 8 does not say which are hidden, but those have the object of an older one. */
static bool read_loaders(struct jvm *jvm, struct loaded *loaded)
{
    struct loader_layout at = loader_layout_read(jvm->vm);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_number, NULL),
                          oldest = g_hash_table_new(hash_number, NULL);
    uint64_t boot =
        jvm_word(jvm, class_find_core(jvm, "java/lang/Object") + vm_offset(jvm->vm, KLASS_LOADER));
    GHashTableIter iterator;
    gpointer value;
    struct loader_data data;

    for (uint64_t address = loader_data_first(jvm->vm); address; address = data.next) {
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(address)) || g_hash_table_size(seen) > MOST_CLASSES ||
            !loader_data_read(jvm, &at, address, &data))
            return false;
        if (!data.is_hidden)
            g_hash_table_insert(oldest, GSIZE_TO_POINTER(at.is_hidden ? address : data.object),
                                GSIZE_TO_POINTER(address));
    }
    g_hash_table_iter_init(&iterator, oldest);
    while (g_hash_table_iter_next(&iterator, NULL, &value))
        g_hash_table_add(loaded->loaders, value);
    return g_hash_table_contains(seen, GSIZE_TO_POINTER(boot));
}

bool loaded_read(struct jvm *jvm, struct loaded *loaded)
{
    *loaded = loaded_new();
    if (read_classes(jvm, loaded) && read_loaders(jvm, loaded))
        return true;
    loaded_clear(loaded);
    return false;
}
