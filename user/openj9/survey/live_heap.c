#include "openj9/survey/live_heap.h"

#include "base/clock.h"
#include "openj9/code.h"
#include "openj9/survey/parts.h"
#include "runtime/live_survey.h"

enum {
    MOST_SAMPLES = 16, /* as each may take its timeout from the time between two collections */
    LISTING_ATTEMPTS = 8,
};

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
    *target = j9_live_load(live, slot);
    return live->blocks.is_disturbed ? DISTURBED : OPENED;
}

static bool is_undisturbed(struct feeder *feeder)
{
    return blocks_are_undisturbed(&live_heap_of(feeder)->blocks);
}

static void forget_copies(struct live_heap *live)
{
    blocks_forget(&live->blocks);
    copies_forget(live->heap.copies);
    live->epoch++;
}

static uint64_t count_unloadings(const struct j9 *jvm)
{
    return 1 + jvm_word(jvm, jvm->unloaded_classes);
}

/* Once any class has been unloaded, another may lie in its place. */
static bool keep_classes_current(struct live_heap *live, GError **error)
{
    for (int i = 0; live->listed_in != count_unloadings(live->jvm); i++) {
        uint64_t count = count_unloadings(live->jvm);

        if (i == LISTING_ATTEMPTS)
            return fail(error, "its classes kept changing while they were listed. Try again later.");
        live->listed_in = j9_klasses_list(&live->klasses) ? count : 0;
    }
    return true;
}

static enum calm settle(struct feeder *feeder, struct marker *marker, GError **error)
{
    struct live_heap *live = live_heap_of(feeder);
    enum calm calm = terrain_settle(&live->generations.terrain, marker, error);

    forget_copies(live);
    return calm == CALM_NEVER || keep_classes_current(live, error) ? calm : CALM_NEVER;
}

static void begin_round(struct feeder *feeder, guint spoiled)
{
    terrain_begin_round(&live_heap_of(feeder)->generations.terrain, spoiled);
    forget_copies(live_heap_of(feeder));
}

static struct live_heap *new_live_heap(const struct j9 *jvm, struct names *names)
{
    struct live_heap *live = g_new0(struct live_heap, 1);

    live->feeder = (struct feeder){
        .names = names,
        .is_streamed = true,
        .offer_roots = j9_roots_offer,
        .offer_virtual_stack = j9_locals_offer_virtual,
        .open = j9_live_open,
        .open_slice = j9_live_open_slice,
        .prepare = prepare,
        .reload = reload,
        .is_undisturbed = is_undisturbed,
        .settle = settle,
        .begin_round = begin_round,
    };
    live->jvm = jvm;
    live->heap = j9_view(jvm);
    live->references = g_array_new(false, false, sizeof(struct reference));
    live->links = g_array_new(false, false, sizeof(struct deferred_root));
    live->stacks = stack_reader_new(jvm);
    live->symboliser = symboliser_new(j9_code_reader(jvm), names, false);
    live->samples_left = MOST_SAMPLES;
    j9_klasses_init(&live->klasses, jvm, names);
    blocks_init(&live->blocks, &live->generations.terrain);
    return live;
}

static void free_live_heap(struct live_heap *live)
{
    blocks_clear(&live->blocks);
    j9_klasses_clear(&live->klasses);
    symboliser_free(live->symboliser);
    stack_reader_free(live->stacks);
    g_array_unref(live->references);
    g_array_unref(live->links);
    j9_end_view(&live->heap);
    terrain_clear(&live->generations.terrain);
    areas_clear(&live->feeder.areas);
    g_free(live);
}

struct heap_survey *j9_survey(const struct j9 *jvm, struct names *names, const struct marking_client *client,
                              GError **error)
{
    struct live_heap *live = new_live_heap(jvm, names);
    struct heap_survey *survey = NULL;
    double began_s = now_s();

    if (generations_init(&live->generations, jvm, &live->feeder.areas, error) &&
        keep_classes_current(live, error)) {
        live->feeder.used_bytes = terrain_used_bytes(&live->generations.terrain);
        survey = live_survey_run(&live->feeder, jvm->process, client, began_s, error);
    }
    free_live_heap(live);
    return survey;
}
