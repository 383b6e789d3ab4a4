/* The lists that can be huge, sites and objects, are streamed: jansson holds one site at a time. */
#include "output/json.h"

#include <inttypes.h>
#include <math.h>

#include "ledger/lines.h"
#include "ledger/own_code.h"
#include "output/json_accounts.h"
#include "output/json_survey.h"
#include "output/json_values.h"
#include "output/next_step.h"
#include "output/summary.h"
#include "output/vocabulary.h"

enum {
    SCHEMA = 1
};

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static json_t *rounded_if(bool known, double value)
{
    return known ? json_from_real(value) : json_null();
}

/* Writes the object without its closing brace, and releases it. */
static void open_object(FILE *out, json_t *object)
{
    fputc('{', out);
    json_dumpf(object, out, JSON_STYLE | JSON_EMBED);
    json_decref(object);
}

static json_t *own_frame_json(const struct jvm_report *jvm, const struct origin *origin)
{
    struct stack stack = stack_from_new(origin);
    guint own = stack_own_frame(jvm, &stack);

    return own < stack.depth ? json_integer(origin->stack.depth - stack.depth + own) : json_null();
}

static void put_stack(json_t *object, const struct jvm_report *jvm, const struct origin *origin)
{
    put(object, "own_frame", origin ? own_frame_json(jvm, origin) : json_null());
    put(object, "stack", origin ? json_from_stack(&origin->stack) : json_array());
    put(object, "stack_end", json_from_text(origin ? stack_end_word(origin->stack.end) : NULL));
    put(object, "own_constructors", json_integer(origin ? origin->own_constructors : 0));
}

static json_t *finalizing_json(const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;

    if (!queue->thread.object_class)
        return json_null();

    json_t *object = json_object();

    put(object, "class", json_from_text(queue->thread.object_class));
    put(object, "tracked", json_boolean(queue->finalizing_origin));
    put(object, "seen_seconds", json_from_real(queue->thread.object_seen_s));
    put_stack(object, jvm, queue->finalizing_origin);
    return object;
}

static json_t *series_json(const struct series *series)
{
    json_t *points = json_array();

    for (guint i = 0; i < series->length; i++) {
        const struct point *point = &series->points[i];

        json_array_append_new(points,
                              json_pack("{so sI sI}", "seconds", json_from_real(point->time_s), "length",
                                        (json_int_t)point->value, "peak", (json_int_t)point->peak));
    }
    return points;
}

static json_t *classes_json(const GArray *classes)
{
    json_t *list = json_array();

    for (guint i = 0; i < classes->len; i++) {
        const struct class_count *entry = &g_array_index(classes, struct class_count, i);

        json_array_append_new(list, json_pack("{so sI}", "class", json_from_text(entry->class_name), "count",
                                              (json_int_t)entry->count));
    }
    return list;
}

static json_t *queue_json(const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;
    json_t *object = json_object();

    put(object, "length", json_integer(queue->length));
    put(object, "growth_per_second", json_from_real(queue->trend.per_second));
    put(object, "trend", json_string(direction_word(queue->trend.direction)));
    put(object, "read_at_seconds", rounded_if(queue->read_at_s >= 0, queue->read_at_s));
    put(object, "predates_collection", json_boolean(queue->predates_collection));
    put(object, "stuck", json_boolean(queue->thread.activity == FINALIZER_STUCK));
    put(object, "finalizer_state", json_string(activity_word(queue->thread.activity)));
    put(object, "finalizer_stack", json_from_stack(&queue->thread.stack));
    put(object, "finalizer_stack_end", json_string(stack_end_word(queue->thread.stack.end)));
    put(object, "finalizing", finalizing_json(jvm));
    put(object, "older_than_attach", classes_json(queue->untracked));
    put(object, "series", series_json(&queue->series));
    return object;
}

static json_t *lost_json(const struct jvm_report *jvm)
{
    json_t *object = json_object();

    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        put(object, loss_words(loss)->key, json_integer(jvm->lost[loss]));
    put(object, "site_table_full", json_integer(jvm->folded_objects));
    return object;
}

static json_t *filter_json(const struct jvm_report *jvm)
{
    json_t *globs = json_array();

    for (guint i = 0; i < jvm->unmatched_globs->len; i++)
        json_array_append_new(
            globs, json_from_text(g_array_index(jvm->unmatched_globs, struct unmatched_glob, i).glob));
    return json_pack("{si si so}", "hidden_sites", (int)jvm->hidden_sites, "hidden_suspects",
                     (int)jvm->hidden_suspects, "unmatched", globs);
}

static json_t *heap_json(const struct jvm_report *jvm)
{
    double until_full_s = seconds_until_full(jvm, jvm->heap.growth_bytes_per_s);
    json_t *object = json_object();

    put(object, "max_bytes", json_integer(jvm->identity.heap_max_bytes));
    put(object, "used_bytes", json_integer(jvm->heap.used_bytes));
    put(object, "floor_bytes", json_integer(jvm->heap.floor_bytes));
    put(object, "growth_bytes_per_minute", json_from_real(jvm->heap.growth_bytes_per_s * 60));
    put(object, "seconds_until_full", rounded_if(until_full_s >= 0, until_full_s));
    put(object, "ran_out_at_seconds", rounded_if(jvm->heap.ran_out_at_s, jvm->heap.ran_out_at_s));
    return object;
}

static json_t *allowance_json(struct allowance allowance)
{
    return allowance.limit ? json_pack("{sI sI}", "used", (json_int_t)allowance.used, "limit",
                                       (json_int_t)allowance.limit)
                           : json_null();
}

static json_t *native_json(const struct jvm_report *jvm)
{
    json_t *untraced = json_object();

    for (enum resource resource = FIRST_RESOURCE; resource < RESOURCE_COUNT; resource++) {
        if (jvm->identity.untraced_because[resource])
            put(untraced, resource_row(resource)->key,
                json_from_text(jvm->identity.untraced_because[resource]));
    }
    return json_pack("{so so so}", "direct_bytes",
                     allowance_json(jvm->gauges.accounts[ACCOUNT_DIRECT_MEMORY]), "descriptors",
                     allowance_json(jvm->gauges.accounts[ACCOUNT_DESCRIPTORS]), "untraced", untraced);
}

static void put_resource(json_t *object, const struct site_report *site)
{
    const struct tally *tally = &site->tally;

    put(object, "resource", json_string(resource_row(site->origin->resource)->key));
    put(object, "forgets_close", json_boolean(forgets_to_close(site->origin, tally)));
    if (site->origin->source == SOURCE_NATIVE) {
        put(object, "closed", json_integer(tally->freed - tally->cleaned));
        put(object, "cleaned", json_integer(tally->cleaned));
    } else {
        put(object, "queued_closed", json_integer(tally->queued - tally->queued_open));
        put(object, "queued_never_closed", json_integer(tally->queued_open));
    }
}

static json_t *sampling_json(const struct sampling *sampling)
{
    json_t *object = json_object();

    put(object, "state", json_string(sampling_word(sampling->state)));
    put(object, "offered", json_integer(sampling->offered));
    put(object, "kept", json_integer(sampling->kept));
    put(object, "covered_bytes", json_integer(sampling->covered_bytes));
    put(object, "missed_bytes", json_integer(sampling->missed_bytes));
    put(object, "scarce", json_boolean(sampling_is_scarce(sampling)));
    return object;
}

static json_t *threads_json(const GArray *makers)
{
    json_t *list = json_array();

    for (guint i = 0; makers && i < makers->len; i++) {
        const struct maker *maker = &g_array_index(makers, struct maker, i);

        json_array_append_new(list, json_pack("{so so sI sI}", "name", json_from_text(maker->thread), "group",
                                              json_from_text(maker->group), "objects",
                                              (json_int_t)llround(maker->objects), "bytes",
                                              (json_int_t)llround(maker->bytes)));
    }
    return list;
}

static json_t *constructors_json(const GArray *constructors)
{
    json_t *object = json_object();

    for (guint i = 0; constructors && i < constructors->len; i++) {
        const struct constructor_count *row = &g_array_index(constructors, struct constructor_count, i);
        g_autofree char *signature = g_utf8_make_valid(row->signature ?: UNKNOWN_NAME, -1);

        put(object, signature, json_integer(row->count));
    }
    return object;
}

static void write_objects(FILE *out, const GArray *objects)
{
    fputs(", \"objects\": [", out);
    for (guint i = 0; objects && i < objects->len && !ferror(out); i++) {
        const struct tracked_object *object = &g_array_index(objects, struct tracked_object, i);

        fprintf(out, "%s\n{\"id\": %" PRIu64 ", \"address\": \"0x%" PRIx64 "\", \"state\": \"%s\"}",
                i ? "," : "", object->id, object->address, object->queued ? "queued" : "live");
    }
    fputc(']', out);
}

static void write_site(FILE *out, const struct jvm_report *jvm, const struct site_report *site,
                       bool list_objects)
{
    const struct tally *tally = &site->tally;
    json_t *object = json_object();

    put(object, "class", json_from_text(site->origin->class_name));
    put(object, "source", json_string(source_word(site->origin->source)));
    put(object, "exact", json_boolean(!tally->estimated));
    put(object, "verdict", json_string(verdict_word(site->verdict)));
    put(object, "unconfirmed_because", json_from_text(doubt_words(site->doubt)->key));
    put(object, "would_settle", json_from_text(doubt_words(site->doubt)->remedy));
    put(object, "next_step", json_take_text(next_step_of_site(jvm, site)));
    put(object, "finding", json_integer(site->finding));
    put(object, "holder", site->holder ? json_integer(site->holder) : json_null());
    put(object, "blocker", json_boolean(site->blocker));
    put(object, "created", json_integer(tally_created(tally)));
    put(object, "live", json_integer(tally->live));
    put(object, "queued", json_integer(tally->queued));
    put(object, "freed", json_integer(tally->freed));
    put(object, "unknown", json_integer(tally->unknown));
    if (site->origin->resource)
        put_resource(object, site);
    put(object, "live_bytes", json_integer(tally->live_bytes));
    put(object, "created_bytes",
        json_integer(tally->live_bytes + tally->queued_bytes + tally->departed_bytes));
    put(object, "queued_bytes", json_integer(tally->queued_bytes));
    put(object, "live_margin",
        json_integer(llround(margin_of(tally->alive.objects_variance)) + tally->young));
    put(object, "live_bytes_margin",
        json_integer(llround(margin_of(tally->alive.bytes_variance)) + tally->young_bytes));
    put(object, "young", json_integer(tally->young));
    put(object, "young_bytes", json_integer(tally->young_bytes));
    put(object, "growth_bytes_per_minute", json_from_real(site->growth.bytes_per_s * 60));
    put(object, "growth_objects_per_minute", json_from_real(site->growth.objects_per_s * 60));
    put(object, "growth_share", json_from_real(site->growth_share));
    put(object, "finalizer_share", json_from_real(site->finalizer_share));
    put(object, "oldest_age_seconds", rounded_if(tally->live || tally->queued, tally->oldest_age_s));
    put(object, "oldest_queued_age_seconds", rounded_if(tally->queued, tally->oldest_queued_age_s));
    put(object, "collections_survived", json_integer(site->collections_survived));
    put(object, "threads", threads_json(site->makers));
    if (site->constructors || (jvm->identity.traces_constructors && site->origin->source == SOURCE_USDT))
        put(object, "constructors", constructors_json(site->constructors));
    put(object, "top_frame_guessed", json_boolean(tally->top_frame_guessed));
    put_stack(object, jvm, site->origin);
    open_object(out, object);
    if (list_objects && jvm->objects_listed)
        write_objects(out, site->objects);
    fputc('}', out);
}

static void put_identity(json_t *object, const struct jvm_report *jvm)
{
    put(object, "pid", json_integer(jvm->identity.pid));
    put(object, "container_pid", json_integer(jvm->identity.placement.container_pid));
    put(object, "node", json_from_text(jvm->identity.placement.node));
    put(object, "namespace", json_from_text(jvm->identity.placement.pod_namespace));
    put(object, "pod", json_from_text(jvm->identity.placement.pod));
    put(object, "container", json_from_text(jvm->identity.placement.container));
    put(object, "container_id", json_from_text(jvm->identity.placement.container_id));
    put(object, "main_class", json_from_text(jvm->identity.main_class));
    put(object, "java_version", json_from_text(jvm->identity.java_version));
    put(object, "collector", json_from_text(jvm->identity.collector));
}

static void put_trace(json_t *object, const struct jvm_report *jvm)
{
    put(object, "unfollowed_because", json_from_text(jvm->identity.unfollowed_because));
    put(object, "no_probes_because", json_from_text(jvm->identity.no_probes_because));
    put(object, "symbols_wanted", json_from_text(jvm->identity.symbols_wanted));
    put(object, "duration_seconds", json_from_real(jvm->duration_s));
    put(object, "stopped_seconds", json_from_real(jvm->stoppage.total_s));
    put(object, "jvm_stopped", json_boolean(jvm->stoppage.goes_on));
    put(object, "collections", json_integer(jvm->collections));
    put(object, "old_collections", json_integer(jvm->old_collections));
    put(object, "surveys", json_integer(jvm_surveys(jvm)));
    put(object, "jvm_ended", json_boolean(jvm->jvm_ended));
    put(object, "jvm_called_exec", json_boolean(jvm->called_exec));
    put(object, "heap", heap_json(jvm));
    put(object, "native", native_json(jvm));
    put(object, "sampling", sampling_json(&jvm->sampling));
    put(object, "finalizer_queue", queue_json(jvm));
    put(object, "lost", lost_json(jvm));
    put(object, "class_filter", filter_json(jvm));
}

static json_t *survey_json(const struct jvm_report *jvm)
{
    json_t *survey = json_from_survey(jvm->survey), *holders = json_object_get(survey, "holders");

    for (guint i = 0; i < json_array_size(holders); i++)
        put(json_array_get(holders, i), "next_step",
            json_take_text(next_step_of_holder(jvm, heap_survey_holder(jvm->survey, i + 1))));
    return survey;
}

static void write_jvm(FILE *out, const struct jvm_report *jvm, bool list_objects)
{
    json_t *object = json_object();

    if (jvm->identity.pid || !jvm->is_untraced)
        put_identity(object, jvm);
    put(object, "summary", json_take_text(summary_sentence(jvm)));
    put(object, "next_step", json_take_text(next_step_of_jvm(jvm)));
    if (!jvm->is_untraced)
        put_trace(object, jvm);
    else if (jvm->identity.heap_max_bytes)
        put(object, "heap", json_pack("{sI}", "max_bytes", (json_int_t)jvm->identity.heap_max_bytes));
    put(object, "accounts", json_from_accounts(jvm));
    put(object, "heap_survey", survey_json(jvm));
    open_object(out, object);
    fputs(", \"sites\": [", out);
    for (guint i = 0; i < jvm->sites->len && !ferror(out); i++) {
        fputs(i ? ",\n" : "\n", out);
        write_site(out, jvm, &g_array_index(jvm->sites, struct site_report, i), list_objects);
    }
    fputs("]}", out);
}

void json_write_report(FILE *out, const struct report *report, const struct format_options *options)
{
    fprintf(out, "{\"schema\": %d, \"jvms\": [", SCHEMA);
    for (guint i = 0; i < report->jvms->len; i++) {
        fputs(i ? ",\n" : "\n", out);
        write_jvm(out, &g_array_index(report->jvms, struct jvm_report, i), options->list_objects);
    }
    fputs("]}\n", out);
}
