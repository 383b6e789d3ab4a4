#include "ledger/watch.h"

#include <math.h>

#include "ledger/history.h"

#define NEGLIGIBLE_SHARE 0.1
#define GARBAGE_DEVIATIONS 3.0

enum {
    LIVE_MOMENTS = 12
};

void watch_init(struct watch *watch, guint index)
{
    *watch = (struct watch){.source = MIN(index, SOURCE_NATIVE), .older_bytes = INFINITY};
    if (watch->source == SOURCE_NATIVE)
        watch->resource = RESOURCE_MEMORY + index - SOURCE_NATIVE;
    watch->total_counts_objects = watch->source == SOURCE_FINALIZABLE || watch->resource > RESOURCE_MEMORY;
    timeline_init(&watch->survivors, TIMELINE_MAX);
    timeline_init(&watch->live, LIVE_MOMENTS);
}

void watch_clear(struct watch *watch)
{
    timeline_clear(&watch->survivors);
    timeline_clear(&watch->live);
}

/* Returns the live objects that no examination has looked at yet. */
static double record_sites(struct watch *watch, const struct sites *sites, const GArray *tallies,
                           bool examined)
{
    double unexamined = 0;

    for (guint i = 0; tallies && i < MIN(tallies->len, sites_count(sites)); i++) {
        const struct tally *tally = &g_array_index(tallies, struct tally, i);
        const struct origin *origin = &sites_at(sites, i)->origin;
        uint64_t departed = tally->queued + tally->freed + tally->unknown;

        if (origin->source != watch->source || (watch->resource && origin->resource != watch->resource))
            continue;
        timeline_set(&watch->live, i, &tally->alive, departed);
        if (examined)
            timeline_set(&watch->survivors, i, &tally->survivors, departed);
        unexamined += tally->alive.objects - tally->survivors.objects;
    }
    return unexamined;
}

/* A small leak of finalizable objects is lost in the heap, but plain in the JVM's list of them. */
static void record_registered(struct watch *watch, const struct queue_reading *queue, double unexamined,
                              double *total)
{
    double examined = (double)queue->registered - (double)queue->length - unexamined;

    if (queue->read_at_s <= watch->total_read_at_s)
        return;
    *total = MAX(watch->total_is_stale ? examined : MIN(*total, examined), 0);
    watch->total_read_at_s = queue->read_at_s;
    watch->total_is_stale = false;
}

/* As of the latest examination, and up to a constant. The JVM counts its descriptors and its direct buffers.
 * For the rest, what was released of the older ones is taken to be of the size of the newer. After a rest
 * they cannot be told from those that were acquired in it, and the memory outside the heap serves. */
static double native_total(enum resource resource, const struct sites *sites, const struct snapshot *snapshot)
{
    struct tally counted = {0}, uncounted = {0};
    double older = (double)snapshot->native.older_released[resource];
    double all_bytes = (double)snapshot->native.shifts[resource].total;

    for (guint i = 0; snapshot->tallies && i < MIN(snapshot->tallies->len, sites_count(sites)); i++) {
        const struct origin *origin = &sites_at(sites, i)->origin;
        bool is_counted =
            resource == RESOURCE_DESCRIPTOR || g_str_equal(origin->class_name, DIRECT_BUFFER_CLASS);

        if (origin->source == SOURCE_NATIVE && origin->resource == resource)
            tally_add(is_counted ? &counted : &uncounted, &g_array_index(snapshot->tallies, struct tally, i));
    }
    if (resource == RESOURCE_DESCRIPTOR)
        return (double)snapshot->native.descriptors.used -
               (counted.alive.objects - counted.survivors.objects);
    if (resource == RESOURCE_ZLIB)
        return all_bytes ? all_bytes / MAX(tally_mean_bytes(&uncounted), 1)
                         : uncounted.survivors.objects - older;
    if (all_bytes && tally_created(&uncounted))
        return all_bytes - (counted.alive.bytes - counted.survivors.bytes);
    return (double)snapshot->native.direct_bytes.used - (counted.alive.bytes - counted.survivors.bytes) +
           uncounted.survivors.bytes - older * uncounted.alive.bytes / MAX(uncounted.alive.objects, 1);
}

/* What is older than the attach can only shrink. Once next to none is left, whatever the floor holds beyond
 * our own survivors is garbage. */
static double floor_without_garbage(struct watch *watch, const struct sites *sites,
                                    const struct snapshot *snapshot)
{
    double floor_bytes = (double)snapshot->heap.floor_bytes, bytes = 0, variance = 0;

    for (guint i = 0; snapshot->tallies && i < MIN(snapshot->tallies->len, sites_count(sites)); i++) {
        const struct estimate *survivors = &g_array_index(snapshot->tallies, struct tally, i).survivors;

        if (sites_at(sites, i)->origin.source != SOURCE_NATIVE) {
            bytes += survivors->bytes;
            variance += survivors->bytes_variance;
        }
    }
    watch->older_bytes = CLAMP(floor_bytes - bytes, 0, watch->older_bytes);
    if (watch->older_bytes > NEGLIGIBLE_SHARE * bytes ||
        floor_bytes < bytes + watch->older_bytes + GARBAGE_DEVIATIONS * sqrt(variance))
        return floor_bytes;
    return bytes + watch->older_bytes;
}

/* A long marking of old objects has few survivors left to compare with, so next to a collection of the whole
 * heap it adds nothing. */
static void record_lingering(struct watch *watch, const struct sites *sites, const struct snapshot *snapshot,
                             bool examined)
{
    struct moment *latest = &watch->survivors.moments[watch->survivors.length - 1];

    latest->total_holds_garbage = snapshot->heap.floor_holds_garbage;
    if (!latest->total_holds_garbage)
        latest->total = examined ? floor_without_garbage(watch, sites, snapshot)
                                 : MIN(latest->total, (double)snapshot->heap.floor_bytes);
    else if (watch->survivors.length == 1 || latest[-1].total_holds_garbage)
        latest->total = (double)snapshot->heap.floor_bytes;
}

void watch_record(struct watch *watch, const struct sites *sites, const struct snapshot *snapshot)
{
    struct timeline *survivors = &watch->survivors;
    bool examined = snapshot->old_collections > watch->examinations;

    timeline_advance(&watch->live, snapshot->time_s, 0);
    if (examined) {
        timeline_advance(survivors, snapshot->heap.examined_at_s ?: snapshot->time_s,
                         survivors->length ? survivors->moments[survivors->length - 1].total : 0);
        watch->examinations = snapshot->old_collections;
        watch->total_is_stale = true;
    }

    /* A Cleaner releases what a collection found dead only afterwards, so the latest moment stays open. */
    double unexamined =
        record_sites(watch, sites, snapshot->tallies, examined || (watch->resource && survivors->length));

    if (!survivors->length)
        return;

    struct moment *latest = &survivors->moments[survivors->length - 1];

    if (watch->source == SOURCE_FINALIZABLE) {
        record_registered(watch, &snapshot->queue, unexamined, &latest->total);
    } else if (watch->resource) {
        latest->total = native_total(watch->resource, sites, snapshot);
    } else if (snapshot->heap.garbage_lingers) {
        record_lingering(watch, sites, snapshot, examined);
    } else {
        latest->total = snapshot->heap.floor_bytes;
        latest->total_holds_garbage = snapshot->heap.floor_holds_garbage;
    }
}
