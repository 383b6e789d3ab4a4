#include "hotspot/owners.h"

#include "hotspot/classes.h"

enum {
    LINEAGE_LIMIT = 16
};

static const struct {
    const char *class, *holder, *handle;
    enum handle_space space;
    uint32_t handle_bytes; /* a closed address is 0, and a closed descriptor -1 */
} owners[] = {
    {"java.util.zip.Inflater", "zsRef", "address", SPACE_ZLIB, WORD},
    {"java.util.zip.Deflater", "zsRef", "address", SPACE_ZLIB, WORD},
    {"java.util.zip.ZipFile", NULL, "jzfile", SPACE_DESCRIPTOR, WORD},
    {"java.io.FileInputStream", "fd", "fd", SPACE_DESCRIPTOR, sizeof(int32_t)},
    {"java.io.FileOutputStream", "fd", "fd", SPACE_DESCRIPTOR, sizeof(int32_t)},
    {"java.net.SocketImpl", "fd", "fd", SPACE_DESCRIPTOR, sizeof(int32_t)},
    {"java.net.DatagramSocketImpl", "fd", "fd", SPACE_DESCRIPTOR, sizeof(int32_t)},
};

bool owners_exist(const struct jvm *jvm)
{
    return jvm->release == OLDEST_RELEASE;
}

struct owner owner_of_class(const struct jvm *jvm, uint64_t klass)
{
    for (int depth = 0; owners_exist(jvm) && klass && depth < LINEAGE_LIMIT; depth++) {
        g_autofree char *name = class_name(jvm, klass);

        for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
            uint32_t field = g_strcmp0(name, owners[i].class)
                                 ? 0
                                 : class_field(jvm, klass, owners[i].holder ?: owners[i].handle);

            if (field)
                return (struct owner){true,
                                      owners[i].space,
                                      owners[i].holder ? field : 0,
                                      owners[i].handle,
                                      owners[i].holder ? 0 : field,
                                      owners[i].handle_bytes};
        }
        klass = class_super(jvm, klass);
    }
    return (struct owner){0};
}

bool owner_is_open(struct owner *owner, const struct jvm *jvm, struct heap *heap, uint64_t object)
{
    uint64_t holder = owner->holder ? heap_field(heap, object, owner->holder) : object, handle;

    if (!owner->is_owner || !holder)
        return false;
    owner->handle = owner->handle ?: class_field(jvm, heap_klass(heap, holder), owner->handle_name);
    handle = heap_integer(heap, holder, owner->handle, owner->handle_bytes);
    return owner->handle && (owner->handle_bytes == WORD ? handle != 0 : (int32_t)handle >= 0);
}
