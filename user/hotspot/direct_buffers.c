#include "hotspot/direct_buffers.h"

#include "hotspot/classes.h"

/* JDK 8 spells them in lower case. */
static uint32_t static_field(const struct jvm *jvm, uint64_t klass, const char *name, const char *older_name)
{
    return class_field(jvm, klass, name) ?: class_field(jvm, klass, older_name);
}

void direct_buffers_read(struct jvm *jvm, struct heap *heap, struct direct_buffers *buffers)
{
    uint64_t klass = buffers->klass ?: class_find_below_object(jvm, "java/nio/Bits");
    uint32_t total_at = klass ? static_field(jvm, klass, "TOTAL_CAPACITY", "totalCapacity") : 0;
    uint32_t limit_at = klass ? static_field(jvm, klass, "MAX_MEMORY", "maxMemory") : 0;
    uint64_t mirror, total;
    uint32_t value_at;

    buffers->klass = klass;
    if (!total_at || !limit_at)
        return;
    mirror = heap_root(heap, klass + jvm->metadata.klass_mirror, jvm->metadata.mirror_is_handle);
    total = heap_field(heap, mirror, total_at);
    value_at = class_field(jvm, heap_klass(heap, total), "value");
    if (value_at)
        *buffers = (struct direct_buffers){klass, heap_integer(heap, total, value_at, WORD),
                                           heap_integer(heap, mirror, limit_at, WORD)};
}
