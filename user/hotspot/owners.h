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

bool owners_exist(const struct jvm *jvm);
struct owner owner_of_class(const struct jvm *jvm, uint64_t klass);

/* It learns the handle's offset from the first object that has one. */
bool owner_is_open(struct owner *owner, const struct jvm *jvm, struct heap *heap, uint64_t object);
