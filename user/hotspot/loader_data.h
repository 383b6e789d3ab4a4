/* A ClassLoaderData. Each class loader has one, as has a hidden class that can go while its loader stays. */
#pragma once

#include "hotspot/jvm.h"

struct loader_layout {
    uint32_t next, object;
    uint32_t klasses, is_hidden; /* 0 on JDK 8 */
    uint32_t bytes;
};

struct loader_data {
    uint64_t next;    /* the newest come first */
    uint64_t object;  /* its loader, or a handle to it; 0 for the boot loader */
    uint64_t klasses; /* the first of its classes, if the layout has them */
    bool is_hidden;
};

/* One that makes no sense fails vm_check. */
struct loader_layout loader_layout_read(struct vmstructs *vm);

uint64_t loader_data_first(struct vmstructs *vm);
bool loader_data_read(const struct jvm *jvm, const struct loader_layout *at, uint64_t address,
                      struct loader_data *data);
