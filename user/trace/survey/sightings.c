#include "trace/survey/sightings.h"

#include "trace/epoch.h"

enum {
    MOST_ASKED = 1 << 16, /* of the finalizable objects, and of the others */
};

struct sightings {
    const struct probes *probes;
    const struct tables *tables;
    /* A later one may have been put where marking had already been. */
    uint64_t last_id;
    guint counts[2];
    uint8_t thinning[2];
    GArray *all; /* by id, once they were heard */
};

struct sightings *sightings_new(const struct probes *probes, const struct tables *tables)
{
    struct sightings *sightings = g_new(struct sightings, 1);

    *sightings =
        (struct sightings){probes, tables, .all = g_array_new(false, false, sizeof(struct sighting))};
    return sightings;
}

void sightings_free(struct sightings *sightings)
{
    if (!sightings)
        return;
    g_array_unref(sightings->all);
    g_free(sightings);
}

static bool is_finalizable(const struct entry *entry)
{
    return entry->flags & ENTRY_FINALIZABLE;
}

static void count_entry(void *context, const struct entry *entry)
{
    ((struct sightings *)context)->counts[is_finalizable(entry)]++;
}

static void choose_entry(void *context, const struct entry *entry)
{
    struct sightings *sightings = context;
    const struct following *following = &sightings->probes->settings->following;
    struct sighting sighting = {entry->id, entry->address, GRIP_WEAK, 0,
                                sightings->thinning[is_finalizable(entry)]};

    if (following->offset_mask)
        sighting.address = following->heap_low | (sighting.address & following->offset_mask);
    if (sighting.id <= sightings->last_id &&
        !(witness_hash(sighting.id) >> 32 & ((UINT64_C(1) << sighting.thinning) - 1)))
        g_array_append_val(sightings->all, sighting);
}

static void begin(struct sightings *sightings, const struct table_view *view)
{
    sightings->last_id = sightings->probes->state->last_id;
    sightings->counts[false] = sightings->counts[true] = 0;
    table_view_each(view, ENTRY_FOLLOWED, count_entry, sightings);
    for (int i = 0; i < 2; i++)
        sightings->thinning[i] =
            sightings->counts[i] > MOST_ASKED ? g_bit_storage(sightings->counts[i] / MOST_ASKED) : 0;
}

bool sightings_ask(struct sightings *sightings, struct witnesses *witnesses, bool is_first)
{
    const volatile struct state *state = sightings->probes->state;
    __attribute__((cleanup(table_view_clear))) struct table_view view = {0};
    uint32_t passes = __atomic_load_n(&state->passes, __ATOMIC_SEQ_CST);

    if (passes & PASSES_IN_PROGRESS || epoch_objects_are_moving(state))
        return false;
    table_view_take(sightings->tables, &view);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (state->passes != passes)
        return false;
    if (is_first)
        begin(sightings, &view);
    g_array_set_size(sightings->all, 0);
    table_view_each(&view, ENTRY_FOLLOWED, choose_entry, sightings);
    if (!table_view_holds(&view))
        return false;
    for (guint i = 0; i < sightings->all->len; i++)
        witnesses_ask_about(witnesses, g_array_index(sightings->all, struct sighting, i).address);
    return true;
}

static int compare_ids(gconstpointer left, gconstpointer right)
{
    uint64_t a = ((const struct sighting *)left)->id, b = ((const struct sighting *)right)->id;

    return (a > b) - (a < b);
}

void sightings_hear(struct sightings *sightings, const struct witnesses *witnesses)
{
    for (guint i = 0; i < sightings->all->len; i++) {
        struct sighting *sighting = &g_array_index(sightings->all, struct sighting, i);
        const struct witness *witness = witnesses_find(witnesses, sighting->address);

        if (witness && witness->node) {
            sighting->grip = witness->grip;
            sighting->holder = witness->holder;
        }
    }
    g_array_sort(sightings->all, compare_ids);
}

const struct sighting *sightings_find(const struct sightings *sightings, uint64_t id)
{
    return sightings && sightings->all->len && id <= sightings->last_id
               ? bsearch(&(struct sighting){.id = id}, sightings->all->data, sightings->all->len,
                         sizeof(struct sighting), compare_ids)
               : NULL;
}
