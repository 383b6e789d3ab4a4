/* Reads Java objects, through a view of the JVM. What it gives is only true if no collection ran meanwhile.
 */
#pragma once

#include "openj9/vm.h"
#include "runtime/runtime.h"

/* Not through the view's copies. */
struct heap_activity j9_heap_activity(const struct j9 *jvm);

static inline bool j9_heap_contains(const struct j9 *jvm, uint64_t address)
{
    return address >= jvm->heap_low && address < jvm->heap_high && address % WORD == 0;
}

/* Each gives 0 for what is unreadable. */
uint64_t j9_class_of(const struct j9 *heap, uint64_t object);
uint64_t j9_field(const struct j9 *heap, uint64_t object, uint32_t offset);

/* To be freed, or NULL. A long one is cut. */
char *j9_string(const struct j9 *heap, uint64_t string);

void j9_read_direct_buffers(const struct j9 *heap, struct direct_buffers *buffers);
