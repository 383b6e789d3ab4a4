/* A dump does not say how large its objects were. Its ids are addresses, though, so the gaps between them
 * tell how the JVM laid them out. */
#pragma once

#include "hprof/objects.h"

struct sizing {
    uint32_t header, reference, alignment;
};

/* Needs the objects' ids. */
struct sizing sizing_infer(const struct dump_objects *objects);

uint64_t sizing_of(const struct sizing *sizing, const struct dump_objects *objects, uint32_t node);
