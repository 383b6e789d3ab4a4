/* The classes, threads and handles from which a running JVM's objects are reachable. */
#include "openj9/finalizers.h"
#include "openj9/survey/parts.h"

enum {
    MOST_GLOBALS = 1 << 26
};

bool j9_thread_root(struct live_heap *live, enum root_kind kind, uint64_t thread_object, struct root *root)
{
    const struct klass *klass = j9_live_identify(live, thread_object);
    g_autofree char *name = klass ? j9_thread_name(&live->heap, thread_object) : NULL;

    *root = (struct root){kind, names_string(live->feeder.names, name),
                          klass && klass->kind->waits_for == TIER_LOCALS, NULL};
    return blocks_vouch(&live->blocks, name);
}

static void offer_thread(struct live_heap *live, struct marker *marker, uint64_t object)
{
    struct root root;

    if (!marker_has_marked(marker, object) && j9_live_identify(live, object) &&
        j9_thread_root(live, ROOT_THREAD, object, &root))
        marker_offer(marker, &root, object);
}

static void offer_of_threads(struct live_heap *live, struct marker *marker, enum tier tier)
{
    g_autoptr(GArray) threads = j9_list_threads(live->jvm);

    for (guint i = 0; i < threads->len && !live->blocks.is_disturbed; i++) {
        uint64_t thread = g_array_index(threads, uint64_t, i);

        if (tier == TIER_LOCALS) {
            j9_locals_offer(live, marker, thread);
        } else {
            offer_thread(live, marker, j9_carrier_object(&live->heap, thread));
            offer_thread(live, marker, jvm_word(&live->heap, thread + live->jvm->layout.at.thread_object));
        }
    }
}

static void offer_classes(struct live_heap *live, struct marker *marker)
{
    for (guint i = 0; i < live->klasses.listed && !live->blocks.is_disturbed; i++) {
        struct klass *klass = live->klasses.all->pdata[i];

        if (klass->loader->is_built_in)
            marker_offer(marker, &(struct root){.kind = ROOT_CLASS}, j9_live_mirror(live, klass));
    }
}

/* These refer to each other by a word's distance. */
static uint64_t follow_link(const struct j9 *jvm, uint64_t address)
{
    uint64_t distance = jvm_word(jvm, address);

    return distance ? address + distance : 0;
}

/* A J9Pool has blocks of slots. Behind a block's header comes a bit for each that is free, from the top down.
 */
static void offer_globals(struct live_heap *live, struct marker *marker)
{
    const struct j9 *jvm = &live->heap;
    const struct reader_offsets *at = &jvm->at;
    uint64_t table = jvm_word(jvm, jvm->layout.vm + at->vm_global_references);
    uint64_t length = jvm_word(jvm, table + at->table_block_length),
             stride = jvm_word(jvm, table + at->table_element_bytes);
    uint64_t block = follow_link(jvm, follow_link(jvm, table + at->table_blocks) + at->blocks_first);

    for (uint64_t seen = 0; block && length && length <= MOST_GLOBALS - seen; seen += length) {
        uint64_t slots = jvm_relative(jvm, block + at->block_elements);

        for (uint64_t i = 0; i < length; i++) {
            uint32_t free = jvm_uint(jvm, block + at->block_bytes + i / 32 * sizeof(free), sizeof(free));

            if (!(free << i % 32 >> 31))
                marker_offer(marker, &(struct root){.kind = ROOT_GLOBAL}, jvm_word(jvm, slots + i * stride));
        }
        block = follow_link(jvm, block + at->block_next);
    }
}

static void offer_finalizable(struct live_heap *live, struct marker *marker, enum tier tier)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct finalizer));

    (tier == TIER_QUEUED ? j9_list_queued : j9_list_registered)(&live->heap, found);
    if (!blocks_are_undisturbed(&live->blocks))
        return;
    for (guint i = 0; i < found->len; i++)
        marker_offer(marker,
                     &(struct root){.kind = tier == TIER_QUEUED ? ROOT_FINALIZER_QUEUE : ROOT_FINALIZER},
                     g_array_index(found, struct finalizer, i).referent);
}

void j9_roots_offer(struct feeder *feeder, struct marker *marker, enum tier tier)
{
    struct live_heap *live = live_heap_of(feeder);

    blocks_renew(&live->blocks);
    copies_forget(live->heap.copies);
    live->defers_links = tier == TIER_LOCALS;
    if (live->defers_links)
        g_array_set_size(live->links, 0);
    if (tier == TIER_STATICS || tier == TIER_LOCALS)
        offer_of_threads(live, marker, tier);
    live->defers_links = false;
    for (guint i = 0; tier == TIER_JVM && i < live->links->len; i++) {
        const struct deferred_root *link = &g_array_index(live->links, struct deferred_root, i);

        marker_offer(marker, &link->root, link->object);
    }
    if (tier == TIER_STATICS)
        offer_classes(live, marker);
    if (tier == TIER_GLOBALS)
        offer_globals(live, marker);
    if (tier == TIER_QUEUED || tier == TIER_FINALIZER)
        offer_finalizable(live, marker, tier);
}
