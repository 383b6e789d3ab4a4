#include "output/html/charts.h"

#include "judge/curves.h"
#include "output/html/values.h"
#include "output/lead.h"
#include "output/summary_accounts.h"
#include "output/vocabulary.h"

enum {
    BANDS = 6,
    FEWEST_FLOORS = 3,
};

static void add_point(json_t *curve, double time_s, double value)
{
    json_array_append_new(curve, json_pack("[oo]", real_json(time_s), real_json(round(value))));
}

static json_t *series_curve(const struct series *series)
{
    json_t *curve = json_array();

    for (guint i = 0; i < series->length; i++)
        add_point(curve, series->points[i].time_s, (double)series->points[i].value);
    return curve;
}

/* The lowest reading between each collection and the next. */
static json_t *floor_curve(const struct series *series, const struct series *collections)
{
    json_t *curve = json_array();
    struct point low = {0};

    for (guint i = 0; i < series->length; i++) {
        const struct point *point = &series->points[i];
        uint64_t count = series_at(collections, point->time_s).value;

        if (!i || series_at(collections, point[-1].time_s).value != count || point->value < low.value)
            low = *point;
        if (i + 1 == series->length || series_at(collections, point[1].time_s).value != count)
            add_point(curve, low.time_s, (double)low.value);
    }
    return curve;
}

/* A collection that only marked leaves garbage, so the truth is no higher than at the next one that did not.
 */
static void add_heap_points(json_t *curve, const struct jvm_report *jvm, enum examiner examiner,
                            double after_s)
{
    const struct moment *moments = curves_moments(jvm, examiner);
    g_autofree double *held = g_new(double, jvm->moments[examiner]->len);
    double next_clean = INFINITY;

    for (guint i = jvm->moments[examiner]->len; i-- > 0;) {
        next_clean = moments[i].heap_holds_garbage ? next_clean : moments[i].totals[TOTAL_HEAP];
        held[i] = MIN(moments[i].totals[TOTAL_HEAP], next_clean);
    }
    for (guint i = 0; i < jvm->moments[examiner]->len; i++) {
        if (moments[i].time_s > after_s && held[i] > 0)
            add_point(curve, moments[i].time_s, held[i]);
    }
}

static const char *put_heap_curve(json_t *object, const struct jvm_report *jvm)
{
    json_t *curve = json_array();
    size_t surveys;

    put(object, "curve", curve);
    add_heap_points(curve, jvm, BY_SURVEY, -1);
    surveys = json_array_size(curve);
    if (!surveys || jvm_survey_is_outdated(jvm) || jvm->heap.ran_out_at_s)
        add_heap_points(curve, jvm, BY_COLLECTION, surveys ? jvm_running_s(jvm) - jvm_survey_age_s(jvm) : -1);
    if (surveys == json_array_size(curve))
        return "reachable at each survey";
    return surveys ? "reachable at each survey, then left by each old collection"
                   : "left by each old collection";
}

/* Returns what its points are. */
static const char *put_curve(json_t *object, const struct jvm_report *jvm, enum account_kind kind)
{
    enum releasing releasing = account_row(kind)->releasing;
    json_t *floors;

    if (kind == ACCOUNT_HEAP)
        return put_heap_curve(object, jvm);
    put(object, "curve",
        series_curve(kind == ACCOUNT_FINALIZER_QUEUE ? &jvm->queue.series : &jvm->totals.used[kind]));
    if (releasing == BY_THE_PROGRAM)
        return "at each reading";
    floors = floor_curve(&jvm->totals.used[kind], releasing == BY_OLD_COLLECTION ? &jvm->old_collection_series
                                                                                 : &jvm->collection_series);
    if (json_array_size(floors) < FEWEST_FLOORS) {
        json_decref(floors);
        return "at each reading, with any that the next collection will release";
    }
    put(object, "curve", floors);
    return "the least between collections";
}

static json_t *levels_curve(const struct jvm_report *jvm, enum examiner examiner, const GPtrArray *parts,
                            bool in_bytes)
{
    json_t *curve = json_array();

    for (guint i = 0; i < jvm->moments[examiner]->len; i++) {
        double sum = 0;

        for (guint j = 0; j < parts->len; j++) {
            const struct level *levels = curves_levels(jvm, examiner, parts->pdata[j]);

            sum += !levels ? 0 : in_bytes ? levels[i].bytes : levels[i].objects;
        }
        add_point(curve, curves_moments(jvm, examiner)[i].time_s, sum);
    }
    return curve;
}

static void add_band(json_t *bands, const char *kind, guint rank, json_t *curve)
{
    if (json_array_size(curve) > 1 && json_array_size(bands) < BANDS)
        json_array_append_new(bands, json_pack("{si sO}", kind, (int)rank, "curve", curve));
    json_decref(curve);
}

static void add_holder_bands(json_t *bands, const struct jvm_report *jvm, enum verdict verdict)
{
    for (guint rank = 1; heap_survey_holder(jvm->survey, rank); rank++) {
        const struct holder *holder = heap_survey_holder(jvm->survey, rank);
        g_autoptr(GPtrArray) parts = g_ptr_array_new();

        g_ptr_array_add(parts, holder->levels);
        if (holder->verdict == verdict && holder->levels)
            add_band(bands, "holder", rank, levels_curve(jvm, BY_SURVEY, parts, true));
    }
}

static void add_finding_band(json_t *bands, const struct jvm_report *jvm, const struct finding *finding,
                             enum account_kind kind)
{
    enum examiner examiner = kind != ACCOUNT_HEAP ? BY_READING : jvm->survey ? BY_SURVEY : BY_COLLECTION;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();

    for (guint i = 0; i < finding->sites->len; i++) {
        const struct site_report *site = finding->sites->pdata[i];

        if (site->levels[examiner])
            g_ptr_array_add(parts, site->levels[examiner]);
    }
    if (parts->len)
        add_band(bands, "site", leading_site_rank(jvm, &finding->sum),
                 levels_curve(jvm, examiner, parts, account_row(kind)->is_in_bytes));
}

/* What is to blame for its growth: holders, or else lines. Those that wait behind a stuck finalize() are not.
 */
static json_t *bands_json(const struct jvm_report *jvm, const struct account *account)
{
    json_t *bands = json_array();

    if (account->verdict == VERDICT_OK || (account->kind == ACCOUNT_FINALIZER_QUEUE && jvm_is_blocked(jvm)))
        return bands;
    if (account->kind == ACCOUNT_HEAP && jvm_growing_holder(jvm))
        add_holder_bands(bands, jvm, account->verdict);
    if (json_array_size(bands) || account->verdict == VERDICT_UNCONFIRMED)
        return bands;
    for (guint i = 0; i < jvm->findings->len && json_array_size(bands) < BANDS; i++) {
        const struct finding *finding = &g_array_index(jvm->findings, struct finding, i);
        const struct site_report *sum = &finding->sum;

        if (sum->verdict != account->verdict)
            continue;
        if (account->kind == ACCOUNT_FINALIZER_QUEUE)
            add_band(bands, "site", leading_site_rank(jvm, sum), series_curve(&sum->queued));
        else if (origin_row(sum->origin)->account == account->kind)
            add_finding_band(bands, jvm, finding, account->kind);
    }
    return bands;
}

static json_t *parts_json(const struct gauge_reading *gauges, enum account_kind kind,
                          struct name_table *names)
{
    json_t *parts = json_array();

    for (enum memory_part part = 0; kind == ACCOUNT_PROCESS_MEMORY && part < MEMORY_PARTS; part++) {
        if (gauges->memory[part])
            json_array_append_new(parts, json_pack("[oI]", name_json(names, memory_part_word(part)),
                                                   (json_int_t)gauges->memory[part]));
    }
    for (guint i = 0; gauges->parts && i < gauges->parts->len; i++) {
        const struct account_part *part = &g_array_index(gauges->parts, struct account_part, i);

        if (part->account == kind)
            json_array_append_new(parts,
                                  json_pack("[oI]", name_json(names, part->name), (json_int_t)part->amount));
    }
    return parts;
}

static json_t *account_json(const struct jvm_report *jvm, const struct account *account,
                            struct name_table *names)
{
    const struct account_row *row = account_row(account->kind);
    json_t *object = json_pack("{ss sb sI so ss}", "name", row->name, "inBytes", row->is_in_bytes, "used",
                               (json_int_t)account->used, "growth", real_json(account->growth_per_s * 60),
                               "verdict", verdict_word(jvm->is_untraced ? VERDICT_OK : account->verdict));

    if (account->kind == ACCOUNT_HEAP && jvm->heap.ran_out_at_s) {
        put(object, "ranOutAt", real_json(jvm->heap.ran_out_at_s));
        /* Surveys stall in a heap that is nearly full. */
        put_count(object, "used", (json_int_t)MAX(account->used, jvm->heap.floor_bytes));
    }
    /* Behind a stuck finalize(), the pace is only that of the collections that fill the queue. */
    if (account->kind == ACCOUNT_FINALIZER_QUEUE && jvm_is_blocked(jvm))
        put(object, "growth", real_json(0));
    put_count(object, "limit", (json_int_t)account->limit);
    put_count(object, "nearlySpent", account_is_nearly_spent(account));
    put_name(object, "doubt", names, doubt_words(account->doubt)->cause);
    if (lead_forecast_s(jvm, account) >= 0) {
        put(object, "fullIn", real_json(account->full_in_s));
        put_name(object, "bound", names, account->bound);
    }
    put_name(object, "measure", names, put_curve(object, jvm, account->kind));
    put(object, "bands", bands_json(jvm, account));
    put(object, "parts", parts_json(&jvm->gauges, account->kind, names));
    return object;
}

json_t *html_accounts(const struct jvm_report *jvm, struct name_table *names)
{
    struct account accounts[ACCOUNTS];
    guint count = accounts_read(jvm, accounts);
    json_t *list = json_array();

    for (guint i = 0; i < count; i++) {
        if (accounts[i].used || verdict_is_suspect(accounts[i].verdict))
            json_array_append_new(list, account_json(jvm, &accounts[i], names));
    }
    return list;
}
