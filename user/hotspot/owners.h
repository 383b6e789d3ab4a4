/* JDK 8's finalizable classes that own a native resource, and whether an object of one has been closed. */
#pragma once

#include "hotspot/heap.h"

/* Where such an object keeps its handle. */
struct owner {
    bool is_owner;
    enum handle_space space;
    uint32_t holder; /* the field that refers to the object with the handle; 0 if it has the handle itself */
    const char *handle_name;
    uint32_t handle, handle_bytes;
};

struct owner owner_of_class(const struct jvm *jvm, uint64_t klass);

/* Sets `is_open` in each struct finalizer. */
void owners_find_open(const struct jvm *jvm, struct heap *heap, GArray *finalizers);
