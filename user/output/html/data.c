/* A name is an index into `names`. A site leaves out whatever is zero. */
#include "output/html/data.h"

#include <inttypes.h>
#include <math.h>

#include "ledger/lines.h"
#include "output/html/stacks.h"
#include "output/json_accounts.h"
#include "output/json_survey.h"
#include "output/json_values.h"
#include "output/summary.h"
#include "output/survey_slices.h"
#include "output/text_sections.h"
#include "output/vocabulary.h"

enum {
    CHARTED_SITES = 6,
    LISTED_OBJECTS = 100, /* of each site */
};

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static void put_count(json_t *object, const char *key, json_int_t count)
{
    if (count)
        put(object, key, json_integer(count));
}

static void put_name(json_t *object, const char *key, struct name_table *names, const char *name)
{
    if (name)
        put(object, key, json_integer(name_table_add(names, name)));
}

static json_t *seconds_json(double seconds)
{
    return json_real(round(seconds * 1000) / 1000);
}

static json_t *series_json(const struct series *series)
{
    json_t *points = json_array();

    for (guint i = 0; i < series->length; i++) {
        const struct point *point = &series->points[i];

        json_array_append_new(points, json_pack("[oII]", seconds_json(point->time_s),
                                                (json_int_t)point->value, (json_int_t)point->peak));
    }
    return points;
}

/* Of the most suspicious sites that have the series. */
static json_t *curves_json(const GArray *sites, bool queued)
{
    json_t *curves = json_array();

    for (guint i = 0; i < sites->len && json_array_size(curves) < CHARTED_SITES; i++) {
        const struct site_report *site = &g_array_index(sites, struct site_report, i);
        const struct series *series = queued ? &site->queued : &site->live_bytes;

        if (series->length)
            json_array_append_new(curves,
                                  json_pack("{si so}", "site", (int)i, "points", series_json(series)));
    }
    return curves;
}

static json_t *threads_json(const GArray *makers, struct name_table *names)
{
    json_t *list = json_array();

    for (guint i = 0; i < makers->len; i++) {
        const struct maker *maker = &g_array_index(makers, struct maker, i);
        const char *name = !maker->thread ? "<others>" : *maker->thread ? maker->thread : "<unnamed>";

        json_array_append_new(
            list, json_pack("[iI]", (int)name_table_add(names, name), (json_int_t)llround(maker->objects)));
    }
    return list;
}

static json_t *constructors_json(const GArray *constructors, struct name_table *names)
{
    json_t *list = json_array();

    for (guint i = 0; i < constructors->len; i++) {
        const struct constructor_count *row = &g_array_index(constructors, struct constructor_count, i);

        json_array_append_new(list,
                              json_pack("[iI]", (int)name_table_add(names, row->signature ?: UNKNOWN_NAME),
                                        (json_int_t)row->count));
    }
    return list;
}

static void put_objects(json_t *site, const GArray *objects, struct name_table *names)
{
    json_t *list = json_array();

    for (guint i = 0; i < MIN(objects->len, LISTED_OBJECTS); i++) {
        const struct tracked_object *object = &g_array_index(objects, struct tracked_object, i);

        json_array_append_new(list, json_pack("[ooboi]", json_sprintf("%" PRIu64, object->id),
                                              json_sprintf("0x%" PRIx64, object->address), object->queued,
                                              seconds_json(object->born_s),
                                              (int)name_table_add(names, object->thread ?: "")));
    }
    put(site, "objects", list);
    put_count(site, "moreObjects", objects->len - json_array_size(list));
}

static void put_tally(json_t *object, const struct tally *tally)
{
    put_count(object, "live", tally_lasting(tally).objects);
    put_count(object, "young", tally->young);
    put_count(object, "queued", tally->queued);
    put_count(object, "freed", tally->freed);
    put_count(object, "unknown", tally->unknown);
    put_count(object, "bytes", tally_lasting(tally).bytes + tally->queued_bytes);
    put_count(object, "margin", llround(margin_of(tally->alive.bytes_variance)));
    put_count(object, "estimated", tally->estimated);
    put_count(object, "guessed", tally->top_frame_guessed);
    put_count(object, "age", llround(tally->oldest_age_s));
}

static json_t *site_json(const struct site_report *site, struct name_table *names, bool list_objects)
{
    struct stack line = stack_from_line(site->origin);
    json_t *object = json_object();

    put_name(object, "type", names, site->origin->class_name);
    put_name(object, "source", names, source_word(site->origin->source));
    put_name(object, "verdict", names, verdict_word(site->verdict));
    put_name(object, "doubt", names, doubt_words(site->doubt)->cause);
    put_name(object, "remedy", names, doubt_words(site->doubt)->remedy);
    if (line.depth)
        put(object, "line", json_integer(name_table_add_frame(names, line.frames[0])));
    put_tally(object, &site->tally);
    put_count(object, "nominal",
              site->origin->source == SOURCE_NATIVE && !origin_row(site->origin)->is_measured);
    put_count(object, "holder", site->holder);
    put_count(object, "growth", llround(site->growth.bytes_per_s * 60));
    put_count(object, "survived", site->collections_survived);
    put_count(object, "blocker", site->blocker);
    put_count(object, "unclosed", forgets_to_close(site->origin, &site->tally));
    if (site->makers)
        put(object, "threads", threads_json(site->makers, names));
    if (site->constructors)
        put(object, "constructors", constructors_json(site->constructors, names));
    if (list_objects && site->objects)
        put_objects(object, site->objects, names);
    return object;
}

/* A part of the text report, which has escaped its names. */
static json_t *section_json(void (*write)(FILE *, const struct jvm_report *), const struct jvm_report *jvm)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        g_error("out of memory");
    write(out, jvm);
    fclose(out);

    json_t *section = json_from_text(text);

    free(text);
    return section;
}

static json_t *queue_json(const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;

    return json_pack("{sb sI ss ss so so so so}", "read", queue->read_at_s >= 0, "length",
                     (json_int_t)queue->length, "trend", direction_word(queue->trend.direction), "activity",
                     activity_word(queue->thread.activity), "points", series_json(&queue->series), "curves",
                     curves_json(jvm->sites, true), "threadText",
                     section_json(text_write_finalizer_thread, jvm), "untrackedText",
                     section_json(text_write_untracked, jvm));
}

static void put_circumstances(json_t *object, const struct jvm_report *jvm, struct name_table *names)
{
    put_name(object, "program", names, jvm->identity.main_class);
    put_name(object, "java", names, jvm->identity.java_version);
    put_name(object, "collector", names, jvm->identity.collector);
    put(object, "pid", json_integer(jvm->identity.pid));
    put(object, "began", json_integer(jvm->identity.attached_unix_ms));
    put(object, "duration", seconds_json(jvm_running_s(jvm)));
    put(object, "stopped", seconds_json(jvm->stoppage.total_s));
    put(object, "ended", json_boolean(jvm->jvm_ended));
    put(object, "collections", json_integer(jvm->collections));
    put(object, "oldCollections", json_integer(jvm->old_collections));
    put_count(object, "heap", heap_held_bytes(jvm));
    put_count(object, "heapLimit", jvm->identity.heap_max_bytes);
    put_count(object, "heapGrowth", llround(jvm->heap.growth_bytes_per_s * 60));
    put(object, "accounts", json_from_accounts(jvm));
    put_count(object, "hiddenSites", jvm->hidden_sites);
}

struct slicing {
    json_t *slices;
    struct name_table *names;
};

/* As much of a site as the flame graph reads. */
static void add_slice(void *context, const char *const *steps, guint count, const char *class_name,
                      struct amount amount)
{
    struct slicing *slicing = context;
    json_t *path = json_array(), *slice = json_pack("{so}", "path", path);

    for (guint i = 0; i < count; i++)
        json_array_append_new(path, json_integer(name_table_add(slicing->names, steps[i])));
    put_name(slice, "type", slicing->names, class_name);
    put_count(slice, "held", amount.objects);
    put_count(slice, "bytes", amount.bytes);
    json_array_append_new(slicing->slices, slice);
}

static json_t *slices_json(const struct heap_survey *survey, struct name_table *names)
{
    struct slicing slicing = {json_array(), names};

    survey_each_slice(survey, add_slice, &slicing);
    return slicing.slices;
}

static json_t *jvm_json(const struct jvm_report *jvm, struct name_table *names, bool list_objects)
{
    g_autofree char *summary = summary_sentence(jvm);
    json_t *object = json_object(), *sites = json_array();

    put_name(object, "summary", names, summary);
    put_name(object, "verdict", names, verdict_word(jvm->is_untraced ? VERDICT_OK : jvm_verdict(jvm)));
    put_circumstances(object, jvm, names);
    put(object, "survey", json_from_survey(jvm->survey));
    put_count(object, "untraced", jvm->is_untraced);
    if (jvm->is_untraced) {
        put(object, "slices", slices_json(jvm->survey, names));
        json_decref(sites);
        return object;
    }
    put(object, "queue", queue_json(jvm));
    put(object, "curves", curves_json(jvm->sites, false));
    put(object, "collectionPoints", series_json(&jvm->collection_series));
    put(object, "oldCollectionPoints", series_json(&jvm->old_collection_series));
    put(object, "gapsText", section_json(text_write_gaps, jvm));
    for (guint i = 0; i < jvm->sites->len; i++)
        json_array_append_new(sites, site_json(&g_array_index(jvm->sites, struct site_report, i), names,
                                               list_objects && jvm->objects_listed));
    put(object, "sites", sites);
    put(object, "stacks", html_stacks(jvm->sites, names));
    return object;
}

json_t *html_data(const struct report *report, const struct format_options *options)
{
    struct name_table *table = name_table_new();
    const GPtrArray *names = name_table_names(table);
    json_t *jvms = json_array(), *list = json_array();

    for (guint i = 0; i < report->jvms->len; i++)
        json_array_append_new(
            jvms, jvm_json(&g_array_index(report->jvms, struct jvm_report, i), table, options->list_objects));
    for (guint i = 0; i < names->len; i++)
        json_array_append_new(list, json_from_text(names->pdata[i]));
    name_table_free(table);
    return json_pack("{so so}", "names", list, "jvms", jvms);
}
