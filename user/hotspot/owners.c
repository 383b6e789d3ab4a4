#include "hotspot/owners.h"

#include "hotspot/classes.h"

enum {
    LINEAGE_LIMIT = 16
};

static const struct {
    const char *class, *holder, *handle;
    enum handle_space space;
    uint32_t handle_bytes; /* a closed address is 0, and a closed descriptor -1 */
} OWNERS[] = {
    {"java.util.zip.Inflater", "zsRef", "address", SPACE_ZLIB, WORD},
    {"java.util.zip.Deflater", "zsRef", "address", SPACE_ZLIB, WORD},
    {"java.util.zip.ZipFile", NULL, "jzfile", SPACE_DESCRIPTOR, WORD},
    {"java.io.FileInputStream", "fd", "fd", SPACE_DESCRIPTOR, sizeof(int32_t)},
    {"java.io.FileOutputStream", "fd", "fd", SPACE_DESCRIPTOR, sizeof(int32_t)},
    {"java.net.SocketImpl", "fd", "fd", SPACE_DESCRIPTOR, sizeof(int32_t)},
    {"java.net.DatagramSocketImpl", "fd", "fd", SPACE_DESCRIPTOR, sizeof(int32_t)},
};

static bool owners_exist(const struct jvm *jvm)
{
    return jvm->release == OLDEST_RELEASE;
}

struct owner owner_of_class(const struct jvm *jvm, uint64_t klass)
{
    for (int depth = 0; owners_exist(jvm) && klass && depth < LINEAGE_LIMIT; depth++) {
        g_autofree char *name = class_name(jvm, klass);

        for (size_t i = 0; i < G_N_ELEMENTS(OWNERS); i++) {
            uint32_t field = g_strcmp0(name, OWNERS[i].class)
                                 ? 0
                                 : class_field(jvm, klass, OWNERS[i].holder ?: OWNERS[i].handle);

            if (field)
                return (struct owner){true,
                                      OWNERS[i].space,
                                      OWNERS[i].holder ? field : 0,
                                      OWNERS[i].handle,
                                      OWNERS[i].holder ? 0 : field,
                                      OWNERS[i].handle_bytes};
        }
        klass = class_super(jvm, klass);
    }
    return (struct owner){0};
}

/* It learns the handle's offset from the first object that has one. */
static bool owner_is_open(struct owner *owner, const struct jvm *jvm, struct heap *heap, uint64_t object)
{
    uint64_t holder = owner->holder ? heap_field(heap, object, owner->holder) : object, handle;

    if (!owner->is_owner || !holder)
        return false;
    owner->handle = owner->handle ?: class_field(jvm, heap_klass(heap, holder), owner->handle_name);
    handle = heap_integer(heap, holder, owner->handle, owner->handle_bytes);
    return owner->handle && (owner->handle_bytes == WORD ? handle != 0 : (int32_t)handle >= 0);
}

void owners_find_open(const struct jvm *jvm, struct heap *heap, GArray *finalizers)
{
    g_autoptr(GHashTable) owners = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    for (guint i = 0; owners_exist(jvm) && i < finalizers->len; i++) {
        struct finalizer *finalizer = &g_array_index(finalizers, struct finalizer, i);
        struct owner *owner = g_hash_table_lookup(owners, GSIZE_TO_POINTER(finalizer->queued_klass));

        if (!owner) {
            owner = g_new(struct owner, 1);
            *owner = owner_of_class(jvm, finalizer->queued_klass);
            g_hash_table_insert(owners, GSIZE_TO_POINTER(finalizer->queued_klass), owner);
        }
        finalizer->is_open = owner->is_owner && owner_is_open(owner, jvm, heap, finalizer->referent);
    }
}
