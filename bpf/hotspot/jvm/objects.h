/* Object headers. Both sides compile this file. */
#pragma once

#include "bpf/hotspot/layout.h"

enum {
    MARK_TAG_MASK = 3,
    MARK_FORWARDED = 3, /* also "marked", in a full collection that marks in headers */
    /* Klass::_layout_helper of an instance is its size. Of an array it is negative, with the size of its
     * header and, lowest, the shift of its elements. */
    LAYOUT_HEADER_SIZE_SHIFT = 16,
    LAYOUT_FIELD_MASK = 0xff,
};

struct object_header {
    __u64 mark, klass;
};

/* An object of a compact header may be no longer than the mark. */
#define HEADER_BYTES(layout) ((layout).klass_encoding == KLASS_IN_MARK ? 8 : 16)

static inline __u64 header_klass(const volatile struct object_layout *objects, struct object_header header)
{
    __u64 narrow = (__u32)header.klass;

    if (objects->klass_encoding == KLASS_WIDE)
        return header.klass;
    if (objects->klass_encoding == KLASS_IN_MARK)
        narrow = header.mark >> objects->mark_klass_shift;
    return narrow ? objects->klass_base + (narrow << objects->klass_shift) : 0;
}

static inline bool is_forwarded(__u64 mark)
{
    return (mark & MARK_TAG_MASK) == MARK_FORWARDED;
}
