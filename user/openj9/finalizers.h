/* Objects whose finalize() has not been called are chained through a hidden field: first in their thread's
 * buffer, then on a list of their region, and once they are unreachable in one of two queues. Each collection
 * makes these chains anew, so they can only be read whole. */
#pragma once

#include "openj9/heap.h"

/* The JVM's own count. */
uint64_t j9_queue_length(const struct j9 *jvm);

/* Each appends a struct finalizer for each object. False if a chain is torn. */
bool j9_list_queued(const struct j9 *heap, GArray *found);
bool j9_list_registered(const struct j9 *heap, GArray *found);

/* 0 until there has been work for one. */
uint64_t j9_find_finalizer(const struct j9 *jvm);
bool j9_is_finalizer(const struct j9 *jvm, uint64_t thread);

void j9_look_at_finalizer(const struct j9 *jvm, const struct j9 *heap, uint64_t thread,
                          struct finalizer_look *look);
