/* What the files of this folder share. */
#pragma once

#include "graph/marker.h"
#include "hotspot/heap.h"
#include "hotspot/survey/klasses.h"
#include "hotspot/survey/spaces.h"
#include "runtime/blocks.h"

struct live_heap {
    struct feeder feeder;
    struct jvm *jvm;
    struct jvm of_thread; /* its copies are only moments old */
    struct object_layout layout;
    struct spaces spaces;
    struct klasses klasses;
    struct blocks blocks;
    uint32_t epoch; /* rises whenever the blocks are forgotten */
    struct reference *references;
    guint reference_room;
    uint32_t mirror_klass, mirror_words, mirror_statics, chunk_words; /* offsets */
    struct heap *heap; /* for the few objects that are read by their fields' names */
    struct locals *locals;
    GArray *storages; /* uint64_t: the JVM's own tables of strong handles */
};

static inline struct live_heap *live_heap_of(struct feeder *feeder)
{
    return (struct live_heap *)feeder;
}

/* objects.c */
void live_read_layout(struct live_heap *live);
enum opening live_open(struct feeder *feeder, uint64_t address, bool may_fetch, struct object *object);
enum opening live_open_slice(struct feeder *feeder, uint64_t array, uint32_t first, uint32_t count,
                             struct object *slice);

/* The object that a slot refers to, in the heap or outside it; 0 if there is none. */
uint64_t live_load(struct live_heap *live, uint64_t slot);
uint64_t live_resolve(struct live_heap *live, uint64_t stored);

/* NULL unless an object begins there, for all that its header and the collector's tables tell. */
const struct klass *live_identify(struct live_heap *live, uint64_t address);

/* roots.c */
void roots_read_layout(struct live_heap *live);
void roots_offer(struct feeder *feeder, struct marker *marker, enum tier tier);

/* locals.c */
struct locals *locals_new(struct live_heap *live);
void locals_free(struct locals *locals);
void locals_offer(struct locals *locals, struct marker *marker, uint64_t thread, uint64_t object);
void locals_offer_virtual(struct feeder *feeder, struct marker *marker, uint64_t thread);
/* False if a collection may have moved the thread before its name was read. */
bool locals_root(struct live_heap *live, enum root_kind kind, uint64_t thread_object, struct root *root);
