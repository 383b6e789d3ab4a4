#include "ledger/totals.h"

#include "ledger/history.h"

enum {
    POINTS = 48,
    MAPPINGS_PER_PIECE = 2, /* a stack and its guard, or some metaspace and the gap after it */
};

struct series *totals_series(const struct totals *totals, guint index)
{
    return (struct series *)((char *)totals + index * sizeof(struct series));
}

static char *name_of(const char *word, const char *what)
{
    return word ? g_strconcat(word, " ", what, NULL) : NULL;
}

char *totals_series_name(guint index)
{
    static const char *const OF_CAPACITY[] = {"held", "dropped", "steady"};
    static const char *const OF_SHIFTS[] = {"total", "unseen releases", "unseen releases by libraries",
                                            "found releases", "found releases by libraries"};

    if (index < ACCOUNTS)
        return name_of(account_row(index)->name, "used");
    index -= ACCOUNTS;
    if (index < MEMORY_PARTS)
        return name_of(memory_part_word(index), "resident");
    index -= MEMORY_PARTS;
    if (index < 2 * WRAPPERS)
        return name_of(wrapper_word(index % WRAPPERS), index < WRAPPERS ? "held" : "dropped");
    index -= 2 * WRAPPERS;
    if (index < G_N_ELEMENTS(OF_CAPACITY))
        return name_of("capacity", OF_CAPACITY[index]);
    index -= G_N_ELEMENTS(OF_CAPACITY);
    return name_of(resource_row(index / G_N_ELEMENTS(OF_SHIFTS))->key,
                   OF_SHIFTS[index % G_N_ELEMENTS(OF_SHIFTS)]);
}

struct totals totals_copy(const struct totals *totals)
{
    struct totals copy = {0};

    for (guint i = 0; i < TOTALS_SERIES; i++)
        *totals_series(&copy, i) = series_copy(totals_series(totals, i));
    return copy;
}

void totals_clear(struct totals *totals)
{
    for (guint i = 0; i < TOTALS_SERIES; i++)
        series_clear(totals_series(totals, i));
}

static void add(struct series *series, double time_s, uint64_t value)
{
    if (!series->length || time_s > series_last(series).time_s)
        series_add(series, time_s, value, POINTS);
}

/* The tracked handles, less the older ones that were released, which are taken to be of the same size. The
 * JDK counts its direct buffers itself. */
static struct amount net_gain(const struct sites *sites, const struct snapshot *snapshot,
                              enum resource resource)
{
    struct tally sum = {0};
    uint64_t count;

    for (guint i = 0; snapshot->tallies && i < MIN(snapshot->tallies->len, sites_count(sites)); i++) {
        const struct origin *origin = &sites_at(sites, i)->origin;

        if (origin->source == SOURCE_NATIVE && origin->resource == resource &&
            origin_row(origin)->account == resource_row(resource)->account)
            tally_add(&sum, &g_array_index(snapshot->tallies, struct tally, i));
    }
    count = sum.live - MIN(snapshot->native.older_released[resource], sum.live);
    return (struct amount){count,
                           count ? (uint64_t)((double)sum.live_bytes * (double)count / (double)sum.live) : 0};
}

static void record_resource(struct totals *totals, const struct sites *sites, const struct snapshot *snapshot,
                            enum resource resource)
{
    const struct shift_reading *reading = &snapshot->native.shifts[resource];
    const struct resource_row *row = resource_row(resource);
    struct shift_history *shifts = &totals->shifts[resource];

    add(&shifts->total, snapshot->time_s,
        row->has_sizes ? reading->data_bytes ?: net_gain(sites, snapshot, resource).bytes
                       : series_last(&totals->used[row->account]).value);
    for (enum party party = 0; reading->has_rested && party < PARTIES; party++) {
        add(&shifts->unseen_released[party], snapshot->time_s, reading->unseen_released[party]);
        add(&shifts->found_released[party], snapshot->time_s, reading->found_released[party]);
    }
}

static void record_accounts(struct totals *totals, const struct snapshot *snapshot)
{
    const struct gauge_reading *gauges = &snapshot->gauges;

    for (enum account_kind kind = FIRST_GAUGED_ACCOUNT; kind < ACCOUNTS; kind++) {
        uint64_t used = gauges->accounts[kind].used;

        if (kind == ACCOUNT_MAPPINGS)
            used -= MIN(MAPPINGS_PER_PIECE *
                            (gauges->accounts[ACCOUNT_THREADS].used + gauges->metaspace_mappings),
                        used);
        if (kind != ACCOUNT_ZLIB_STREAMS && (kind < FIRST_MAPPED_ACCOUNT || gauges->is_mapped_anew))
            add(&totals->used[kind], snapshot->time_s, used);
    }
    for (enum memory_part part = 0; gauges->is_mapped_anew && part < MEMORY_PARTS; part++)
        add(&totals->memory[part], snapshot->time_s, gauges->memory[part]);
}

/* No gauge counts them. The probes do until they first rest, and then the surveys' counts replace theirs. */
static void record_streams(struct totals *totals, const struct sites *sites, struct snapshot *snapshot)
{
    struct series *used = &totals->used[ACCOUNT_ZLIB_STREAMS], *held = &totals->held[WRAPPER_STREAM];

    if (snapshot->native.shifts[RESOURCE_ZLIB].has_rested) {
        series_clear(used);
        *used = series_copy(held);
    } else {
        add(used, snapshot->time_s, net_gain(sites, snapshot, RESOURCE_ZLIB).objects);
    }
    snapshot->gauges.accounts[ACCOUNT_ZLIB_STREAMS].used =
        MAX(series_last(used).value, series_last(held).value);
}

void totals_record(struct totals *totals, const struct sites *sites, struct snapshot *snapshot,
                   const struct snapshot *before)
{
    record_accounts(totals, snapshot);
    record_streams(totals, sites, snapshot);
    for (enum resource resource = FIRST_RESOURCE; resource < RESOURCE_COUNT; resource++) {
        const struct shift_reading *now = &snapshot->native.shifts[resource],
                                   *then = &before->native.shifts[resource];

        if (resource_row(resource)->has_sizes ? now->data_bytes && !then->data_bytes
                                              : now->has_rested && !then->has_rested)
            series_clear(&totals->shifts[resource].total);
        record_resource(totals, sites, snapshot, resource);
    }
}

void totals_record_survey(struct totals *totals, const struct heap_survey *survey, double time_s)
{
    for (enum wrapper wrapper = WRAPPER_NONE + 1; wrapper < WRAPPERS; wrapper++) {
        add(&totals->held[wrapper], time_s, survey->held_wrappers[wrapper]);
        add(&totals->dropped[wrapper], time_s, survey->dropped_wrappers[wrapper]);
    }
    add(&totals->held_capacity, time_s, survey->held_capacity);
    add(&totals->dropped_capacity, time_s, survey->dropped_capacity);
}
