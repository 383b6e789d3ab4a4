#include "ledger/examinations.h"

#include "ledger/history.h"

#define NOTEWORTHY_BYTES_PER_S 1e4

void examinations_init(struct examinations *examinations)
{
    for (enum examiner examiner = 0; examiner < EXAMINERS; examiner++)
        timeline_init(&examinations->timelines[examiner]);
    timeline_init(&examinations->capacities);
}

void examinations_clear(struct examinations *examinations)
{
    for (enum examiner examiner = 0; examiner < EXAMINERS; examiner++)
        timeline_clear(&examinations->timelines[examiner]);
    timeline_clear(&examinations->capacities);
    heap_survey_unref(examinations->first_survey);
    heap_survey_unref(examinations->survey);
    g_clear_pointer(&examinations->keepings, g_array_unref);
}

enum total total_of(const struct origin *origin)
{
    if (origin->source == SOURCE_NATIVE)
        return TOTALS;
    return origin->source == SOURCE_FINALIZABLE ? TOTAL_FINALIZABLE : TOTAL_HEAP;
}

static guint count_tallies(const struct sites *sites, const struct snapshot *snapshot)
{
    return snapshot->tallies ? MIN(snapshot->tallies->len, sites_count(sites)) : 0;
}

static const struct tally *tally_at(const struct snapshot *snapshot, guint site)
{
    return &g_array_index(snapshot->tallies, struct tally, site);
}

static uint64_t departed(const struct tally *tally)
{
    return tally->queued + tally->freed + tally->unknown;
}

/* For each site or each holder, the largest of its keepings that are under a listed holder. */
static GHashTable *largest_keepings(const GArray *keepings, bool by_site)
{
    GHashTable *largest = g_hash_table_new(NULL, NULL);

    for (guint i = 0; keepings && i < keepings->len; i++) {
        const struct keeping *keeping = &g_array_index(keepings, struct keeping, i);
        gpointer key = GUINT_TO_POINTER(by_site ? (guint)keeping->site : keeping->holder);
        const struct keeping *known = g_hash_table_lookup(largest, key);

        if (keeping->holder && (!known || keeping->held.bytes > known->held.bytes))
            g_hash_table_insert(largest, key, (gpointer)keeping);
    }
    return largest;
}

/* A collection has a new path once a static field has it too, or its thread has moved on. Its samples tell
 * which it was. */
static void follow_moved_holders(struct examinations *examinations, const struct heap_survey *survey,
                                 const GArray *keepings)
{
    g_autoptr(GHashTable) now = largest_keepings(keepings, false),
                          before = largest_keepings(examinations->keepings, true);

    for (guint rank = 1; rank <= survey->holders->len; rank++) {
        const struct keeping *keeping = g_hash_table_lookup(now, GUINT_TO_POINTER(rank));
        const struct keeping *earlier =
            keeping ? g_hash_table_lookup(before, GUINT_TO_POINTER(keeping->site)) : NULL;

        if (earlier)
            timeline_hand_down(&examinations->timelines[BY_SURVEY],
                               heap_survey_holder(examinations->survey, earlier->holder)->key,
                               heap_survey_holder(survey, rank)->key);
    }
}

static void record_capacities(struct timeline *capacities, const struct snapshot *snapshot,
                              const struct heap_survey *survey)
{
    struct amount unlisted = {survey->held_wrappers[WRAPPER_BUFFER], survey->held_capacity};

    timeline_advance(capacities, snapshot, snapshot->surveyed_at_s);
    for (guint rank = 1; heap_survey_holder(survey, rank); rank++) {
        const struct holder *holder = heap_survey_holder(survey, rank);

        if (holder->capacity)
            timeline_add_exactly(capacities, holder->key,
                                 (struct amount){holder->wrappers[WRAPPER_BUFFER], holder->capacity});
        unlisted.objects -= holder->wrappers[WRAPPER_BUFFER];
        unlisted.bytes -= holder->capacity;
    }
    timeline_add_exactly(capacities, UNLISTED_HOLDERS, unlisted);
    timeline_follow_move(capacities);
}

static void record_survey(struct examinations *examinations, const struct sites *sites, struct names *names,
                          struct snapshot *snapshot)
{
    struct timeline *timeline = &examinations->timelines[BY_SURVEY];
    struct heap_survey *survey = g_steal_pointer(&snapshot->survey);
    guint count = count_tallies(sites, snapshot);
    g_autofree struct estimate *held = g_new0(struct estimate, count);

    timeline_advance(timeline, snapshot, snapshot->surveyed_at_s)->totals[TOTAL_HEAP] =
        (double)survey->held[GRIP_STRONG].bytes;
    for (guint i = 0; i < survey->holders->len; i++) {
        struct holder *holder = heap_survey_holder(survey, i + 1);
        g_autofree char *key = holder_key(holder);

        holder->key = names_string(names, key);
        timeline_add_exactly(timeline, holder->key, holder->counted);
    }
    record_capacities(&examinations->capacities, snapshot, survey);
    follow_moved_holders(examinations, survey, snapshot->keepings);
    for (guint i = 0; snapshot->keepings && i < snapshot->keepings->len; i++) {
        const struct keeping *keeping = &g_array_index(snapshot->keepings, struct keeping, i);

        if ((guint)keeping->site < count && !keeping->is_loose)
            estimate_add(&held[keeping->site], &keeping->held);
    }
    for (guint i = 0; i < count; i++)
        timeline_set(timeline, sites_at(sites, i), &held[i], departed(tally_at(snapshot, i)));
    heap_survey_unref(examinations->survey);
    examinations->survey = survey;
    examinations->first_survey = examinations->first_survey ?: heap_survey_ref(survey);
    g_clear_pointer(&examinations->keepings, g_array_unref);
    examinations->keepings = g_steal_pointer(&snapshot->keepings);
}

/* A small leak of finalizable objects is lost in the heap, but plain in the JVM's list of them. */
static void record_registered(struct examinations *examinations, const struct queue_reading *queue,
                              double unexamined, double *total)
{
    double examined = (double)queue->registered - (double)queue->length - unexamined;

    if (queue->read_at_s <= examinations->registered_read_at_s)
        return;
    *total = MAX(examinations->registered_is_stale ? examined : MIN(*total, examined), 0);
    examinations->registered_read_at_s = queue->read_at_s;
    examinations->registered_is_stale = false;
}

/* What a collection found dead is freed or released only afterwards, so its moment stays open until the next.
 */
static void record_collection(struct examinations *examinations, const struct sites *sites,
                              const struct snapshot *snapshot)
{
    struct timeline *timeline = &examinations->timelines[BY_COLLECTION];
    bool is_new = snapshot->old_collections > examinations->old_collections;
    double unexamined = 0;
    struct moment *latest;

    if (is_new)
        timeline_advance(timeline, snapshot, snapshot->heap.examined_at_s ?: snapshot->time_s);
    if (!timeline->length)
        return;
    latest = &timeline->moments[timeline->length - 1];
    examinations->old_collections = snapshot->old_collections;
    examinations->registered_is_stale |= is_new;
    for (guint i = 0; i < count_tallies(sites, snapshot); i++) {
        const struct site *site = sites_at(sites, i);
        const struct tally *tally = tally_at(snapshot, i);

        if (is_new && site->origin.source != SOURCE_NATIVE)
            timeline_set(timeline, site, &tally->survivors, departed(tally));
        if (site->origin.source == SOURCE_FINALIZABLE)
            unexamined += tally->alive.objects - tally->survivors.objects;
    }
    latest->totals[TOTAL_HEAP] = (double)snapshot->heap.floor_bytes;
    latest->heap_holds_garbage = snapshot->heap.floor_holds_garbage;
    record_registered(examinations, &snapshot->queue, unexamined, &latest->totals[TOTAL_FINALIZABLE]);
}

/* After an old collection some classes await a listing. They count for as much as keeps the level. */
static void record_handles(struct timeline *timeline, const struct site *site, const struct tally *tally)
{
    const struct level *levels = timeline_levels(timeline, site);
    double missing =
        levels && timeline->length > 1 ? levels[timeline->length - 2].objects - tally->alive.objects : 0;
    double share = tally->unlisted.entries ? CLAMP(missing / tally->unlisted.objects, 0, 1) : 0;
    struct estimate held = estimate_part(&tally->unlisted, share);

    estimate_add(&held, &tally->alive);
    timeline_set(timeline, site, &held,
                 departed(tally) - MIN((uint64_t)tally->unlisted.objects, tally->unknown));
}

static void record_reading(struct timeline *timeline, const struct sites *sites,
                           const struct snapshot *snapshot)
{
    timeline_advance(timeline, snapshot, snapshot->time_s);
    for (guint i = 0; i < count_tallies(sites, snapshot); i++) {
        if (sites_at(sites, i)->origin.source == SOURCE_NATIVE)
            record_handles(timeline, sites_at(sites, i), tally_at(snapshot, i));
    }
}

void examinations_record(struct examinations *examinations, const struct sites *sites, struct names *names,
                         struct snapshot *snapshot)
{
    if (snapshot->survey)
        record_survey(examinations, sites, names, snapshot);
    record_collection(examinations, sites, snapshot);
    record_reading(&examinations->timelines[BY_READING], sites, snapshot);
}

/* At each of the last three moments, or at all if there are fewer. Without levels, by the heap's total. */
static bool keeps_rising(const struct timeline *timeline, const struct level *levels)
{
    const struct moment *moments = timeline->moments;

    for (guint i = MAX(timeline->length, 4) - 3; i < timeline->length; i++) {
        double gain = levels ? levels[i].bytes - levels[i - 1].bytes
                             : moments[i].totals[TOTAL_HEAP] - moments[i - 1].totals[TOTAL_HEAP];

        if (gain < NOTEWORTHY_BYTES_PER_S * (moments[i].time_s - moments[i - 1].time_s))
            return false;
    }
    return timeline->length > 1;
}

bool examinations_show_a_rise(const struct examinations *examinations)
{
    const struct timeline *surveys = &examinations->timelines[BY_SURVEY];

    if (!examinations->survey)
        return keeps_rising(&examinations->timelines[BY_COLLECTION], NULL);
    for (guint i = 0; i < examinations->survey->holders->len; i++) {
        if (keeps_rising(surveys,
                         timeline_levels(surveys, heap_survey_holder(examinations->survey, i + 1)->key)))
            return true;
    }
    return false;
}
