/* java.lang.ref.Finalizer's list of objects whose finalize() has not been called. It holds the queued ones
 * too, so the queue itself is never walked. New ones join at its head; the finalizer thread unlinks them
 * anywhere. */
#pragma once

#include "hotspot/heap.h"

struct finalizer_layout {
    uint64_t klass;
    uint32_t unfinalized, next;
    uint32_t referent, queue_next; /* of java.lang.ref.Reference */
};

struct finalizer_layout finalizer_layout_read(struct jvm *jvm);

/* The JVM's own count of those waiting, read once with no regard for collections. */
uint64_t finalizer_queue_length(const struct jvm *jvm, const struct finalizer_layout *layout,
                                struct heap *heap);

/* Appends up to `limit` struct finalizer, starting behind `after`, or at the head if that is 0. */
enum list_walk finalizers_walk(const struct jvm *jvm, const struct finalizer_layout *layout,
                               struct heap *heap, uint64_t after, guint limit, GArray *found);

/* Fills in the look's object from its stack, and the Finalizer as its token. */
void finalizer_find_running(const struct jvm *jvm, const struct finalizer_layout *layout, struct heap *heap,
                            bool is_marking, struct finalizer_look *look);
