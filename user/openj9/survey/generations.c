/* The terrain of OpenJ9's collectors. The old generation begins the heap, and gets objects wherever it has a
 * hole. A global collection gives the places of the dead to others, so it counts as a full one even if it
 * moves nothing. Under the other policies, every object is passing. */
#include "openj9/survey/parts.h"

enum {
    AREA_SHIFT = 20,
    CELL_SHIFT = 4,
    MOST_AREAS = 1 << 21,
};

static bool take_pulse(const struct terrain *terrain, struct pulse *pulse)
{
    const struct j9 *jvm = ((const struct generations *)terrain)->jvm;
    struct heap_activity activity = j9_heap_activity(jvm);

    *pulse = (struct pulse){activity.collections,
                            jvm->policy.is_standard ? jvm_word(jvm, jvm->policy.global_stamp) : 0,
                            .in_pause = activity.in_pause};
    return !activity.has_ended;
}

static bool read_plots(struct terrain *terrain)
{
    struct generations *generations = (struct generations *)terrain;
    const struct j9 *jvm = generations->jvm;
    uint64_t old_start = jvm_word(jvm, jvm->layout.gc.extensions + jvm->layout.at.gc_tenure_start);

    generations->old_end =
        jvm->policy.is_standard && old_start == jvm->heap_low
            ? old_start + jvm_word(jvm, jvm->layout.gc.extensions + jvm->layout.at.gc_tenure_bytes)
            : 0;
    for (uint64_t i = 0, bottom = jvm->heap_low; i < terrain->areas->count; i++, bottom += 1 << AREA_SHIFT) {
        terrain->plots[i].top = MIN(bottom + (1 << AREA_SHIFT), jvm->heap_high);
        terrain->plots[i].age = bottom < generations->old_end ? AGE_OF_OLD : 0;
    }
    return true;
}

static void unsettle_young(struct terrain *terrain)
{
    uint64_t old_end = ((struct generations *)terrain)->old_end;

    for (guint i = 0; i < terrain->areas->count; i++)
        terrain->plots[i].settled = terrain->plots[i].age ? MIN(terrain->plots[i].top, old_end) : 0;
}

bool generations_init(struct generations *generations, const struct j9 *jvm, struct areas *areas,
                      GError **error)
{
    static const struct terrain_reader READER = {take_pulse, read_plots, unsettle_young};

    if ((jvm->heap_high - jvm->heap_low) >> AREA_SHIFT > MOST_AREAS)
        return fail(error, "its heap has room for more than 2 TB, which no survey takes. Lower -Xmx.");
    areas_init(areas, jvm->heap_low, jvm->heap_high - jvm->heap_low, AREA_SHIFT, CELL_SHIFT);
    terrain_init(&generations->terrain, &READER, jvm->process, areas);
    generations->jvm = jvm;
    return read_plots(&generations->terrain);
}
