/* What the files of this folder share. */
#pragma once

#include "openj9/stacks.h"
#include "openj9/survey/klasses.h"
#include "runtime/blocks.h"

/* Only the old generation leaves objects in place. */
struct generations {
    struct terrain terrain;
    const struct j9 *jvm;
    uint64_t old_end;
};

/* A stale slot must not take a list's nodes from the list, so a local that is a link of a chain comes last.
 */
struct deferred_root {
    struct root root;
    uint64_t object;
};

struct live_heap {
    struct feeder feeder;
    const struct j9 *jvm;
    struct j9 heap; /* a view, for the few objects that are read by their fields' names */
    struct generations generations;
    struct klasses klasses;
    struct blocks blocks;
    uint32_t epoch;     /* rises whenever the blocks are forgotten */
    uint64_t listed_in; /* the count of collections that may unload classes, as those were listed */
    GArray *references;
    GArray *links; /* struct deferred_root */
    bool defers_links;
    struct stack_reader *stacks;
    struct symboliser *symboliser;
    int samples_left;
};

static inline struct live_heap *live_heap_of(struct feeder *feeder)
{
    return (struct live_heap *)feeder;
}

/* generations.c. Sets up the areas too. */
bool generations_init(struct generations *generations, const struct j9 *jvm, struct areas *areas,
                      GError **error);

/* objects.c */
enum opening j9_live_open(struct feeder *feeder, uint64_t address, bool may_fetch, struct object *object);
enum opening j9_live_open_slice(struct feeder *feeder, uint64_t address, uint32_t first, uint32_t count,
                                struct object *slice);

/* The object that a slot refers to, in the heap or outside it; 0 if there is none. */
uint64_t j9_live_load(struct live_heap *live, uint64_t slot);
uint64_t j9_live_mirror(struct live_heap *live, struct klass *klass);

/* NULL unless an object begins there, for all that its header tells. */
const struct klass *j9_live_identify(struct live_heap *live, uint64_t address);

/* roots.c */
void j9_roots_offer(struct feeder *feeder, struct marker *marker, enum tier tier);
/* False if a collection may have moved the thread before its name was read. */
bool j9_thread_root(struct live_heap *live, enum root_kind kind, uint64_t thread_object, struct root *root);

/* locals.c */
void j9_locals_offer(struct live_heap *live, struct marker *marker, uint64_t thread);
void j9_locals_offer_virtual(struct feeder *feeder, struct marker *marker, uint64_t thread_object);
