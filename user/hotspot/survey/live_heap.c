#include "hotspot/survey/live_heap.h"

#include "base/clock.h"
#include "hotspot/survey/parts.h"
#include "runtime/live_survey.h"

static guint prepare(struct feeder *feeder, const struct entry_to_read *entries, guint count, bool are_new)
{
    struct blocks *blocks = &live_heap_of(feeder)->blocks;

    if (are_new)
        blocks_renew(blocks);
    return blocks_prepare(blocks, entries, count);
}

static enum opening reload(struct feeder *feeder, uint64_t slot, bool afresh, uint64_t *target)
{
    struct live_heap *live = live_heap_of(feeder);

    if (afresh)
        blocks_drop(&live->blocks, slot, 1);
    *target = live_load(live, slot);
    return live->blocks.is_disturbed ? DISTURBED : OPENED;
}

static bool is_undisturbed(struct feeder *feeder)
{
    return blocks_are_undisturbed(&live_heap_of(feeder)->blocks);
}

static void forget_copies(struct live_heap *live)
{
    blocks_forget(&live->blocks);
    heap_forget(live->heap);
    copies_forget(live->klasses.declared.copies);
    copies_forget(live->klasses.archived.copies);
    live->epoch++;
}

static enum calm settle(struct feeder *feeder, struct marker *marker, GError **error)
{
    struct live_heap *live = live_heap_of(feeder);
    enum calm calm = terrain_settle(&live->spaces.terrain, marker, error);

    feeder->used_bytes = MAX(feeder->used_bytes, terrain_used_bytes(&live->spaces.terrain));
    forget_copies(live);
    return calm;
}

static void begin_round(struct feeder *feeder, guint spoiled)
{
    struct live_heap *live = live_heap_of(feeder);

    terrain_begin_round(&live->spaces.terrain, spoiled);
    forget_copies(live);
}

static void free_live_heap(struct live_heap *live)
{
    locals_free(live->locals);
    heap_free(live->heap);
    jvm_end_view(&live->of_thread);
    g_clear_pointer(&live->storages, g_array_unref);
    g_free(live->references);
    blocks_clear(&live->blocks);
    klasses_clear(&live->klasses);
    terrain_clear(&live->spaces.terrain);
    areas_clear(&live->feeder.areas);
    g_free(live);
}

static bool read_layout(struct live_heap *live, const struct gc_layout *gc, GError **error)
{
    if (!spaces_init(&live->spaces, live->jvm, gc, &live->feeder.areas, error) ||
        !klasses_init(&live->klasses, live->jvm, live->feeder.names, error))
        return false;
    blocks_init(&live->blocks, &live->spaces.terrain);
    live_read_layout(live);
    roots_read_layout(live);
    live->heap = heap_new(live->jvm);
    live->of_thread = jvm_view(live->jvm);
    live->locals = locals_new(live);
    plots_read(&live->spaces);
    live->feeder.used_bytes = terrain_used_bytes(&live->spaces.terrain);
    return vm_check(live->jvm->vm, error);
}

struct heap_survey *live_heap_survey(struct jvm *jvm, const struct gc_layout *gc, struct names *names,
                                     const struct marking_client *client, GError **error)
{
    struct live_heap *live = g_new0(struct live_heap, 1);
    struct heap_survey *survey = NULL;
    double began_s = now_s();

    live->jvm = jvm;
    live->layout = jvm->objects;
    live->feeder = (struct feeder){
        .names = names,
        .is_streamed = true,
        .offer_roots = roots_offer,
        .offer_virtual_stack = locals_offer_virtual,
        .open = live_open,
        .open_slice = live_open_slice,
        .prepare = prepare,
        .reload = reload,
        .is_undisturbed = is_undisturbed,
        .settle = settle,
        .begin_round = begin_round,
    };
    if (read_layout(live, gc, error))
        survey = live_survey_run(&live->feeder, jvm->process, client, began_s, error);
    free_live_heap(live);
    return survey;
}
