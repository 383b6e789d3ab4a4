#include "output/html/data.h"

#include <inttypes.h>

#include "ledger/own_code.h"
#include "output/html/charts.h"
#include "output/html/findings.h"
#include "output/html/holders.h"
#include "output/html/stacks.h"
#include "output/html/values.h"
#include "output/json_values.h"
#include "output/lead.h"
#include "output/summary.h"
#include "output/text_sections.h"
#include "output/vocabulary.h"

enum {
    LISTED_OBJECTS = 100 /* of each site */
};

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
                                              real_json(object->born_s),
                                              (int)name_table_add(names, object->thread ?: "")));
    }
    put(site, "objects", list);
    put_count(site, "moreObjects", objects->len - json_array_size(list));
}

/* A list of [holder, bytes]. */
static json_t *keepings_json(const struct site_report *site)
{
    json_t *list = json_array();

    for (guint i = 0; i < site->keepings->len; i++) {
        const struct keeping *keeping = &g_array_index(site->keepings, struct keeping, i);

        if (keeping->holder)
            json_array_append_new(list,
                                  json_pack("[io]", (int)keeping->holder,
                                            real_json(round(keeping->held.bytes * site_correction(site)))));
    }
    return list;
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

static json_t *site_json(const struct jvm_report *jvm, const struct site_report *site,
                         struct name_table *names, bool list_objects)
{
    const struct frame *line = origin_own_frame(jvm, site->origin);
    json_t *object = json_object();

    put_name(object, "type", names, site->origin->class_name);
    put_name(object, "source", names, source_word(site->origin->source));
    put_name(object, "verdict", names, verdict_word(site->verdict));
    put_name(object, "doubt", names, doubt_words(site->doubt)->cause);
    put_name(object, "remedy", names, doubt_words(site->doubt)->remedy);
    if (line)
        put(object, "line", json_integer(name_table_add_frame(names, line)));
    put_tally(object, &site->tally);
    put_count(object, "nominal",
              site->origin->source == SOURCE_NATIVE && !origin_row(site->origin)->is_measured);
    put_count(object, "holder", site->holder);
    put_count(object, "growth", llround(site->growth.bytes_per_s * 60));
    put_count(object, "survived", site->collections_survived);
    put_count(object, "blocker", site->blocker);
    put_count(object, "unclosed", forgets_to_close(site->origin, &site->tally));
    if (site->keepings)
        put(object, "keepings", keepings_json(site));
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

/* A thread that keeps up with its queue is no news. */
static void write_finalizer(FILE *out, const struct jvm_report *jvm)
{
    if (jvm->queue.thread.activity == FINALIZER_STUCK || jvm->queue.trend.direction == TREND_GROWING)
        text_write_finalizer_thread(out, jvm);
    text_write_untracked(out, jvm);
}

static void put_circumstances(json_t *object, const struct jvm_report *jvm, struct name_table *names)
{
    put_name(object, "program", names, jvm->identity.main_class);
    put_name(object, "java", names, jvm->identity.java_version);
    put_name(object, "collector", names, jvm->identity.collector);
    put_name(object, "namespace", names, jvm->identity.placement.pod_namespace);
    put_name(object, "pod", names, jvm->identity.placement.pod);
    put_name(object, "container", names, jvm->identity.placement.container);
    put(object, "pid", json_integer(jvm->identity.pid));
    put(object, "began", json_integer(jvm->identity.attached_unix_ms));
    put(object, "duration", real_json(jvm_running_s(jvm)));
    put(object, "stopped", real_json(jvm->stoppage.total_s));
    put(object, "ended", json_boolean(jvm->jvm_ended));
    put(object, "collections", json_integer(jvm->collections));
    put(object, "oldCollections", json_integer(jvm->old_collections));
    put_count(object, "surveys", jvm_surveys(jvm));
    put_count(object, "surveyAge", jvm_survey_is_outdated(jvm) ? llround(jvm_survey_age_s(jvm)) : 0);
    put_count(object, "hiddenSites", jvm->hidden_sites);
}

static json_t *jvm_json(const struct jvm_report *jvm, struct name_table *names, bool list_objects)
{
    g_autofree char *summary = summary_sentence(jvm);
    struct lead lead = lead_of(jvm);
    json_t *object = json_object(), *sites = json_array();

    put_name(object, "summary", names, summary);
    put(object, "verdict", json_string(verdict_word(lead.verdict)));
    put(object, "leadingAccount", json_string(account_row(lead.account.kind)->name));
    put_circumstances(object, jvm, names);
    put(object, "findings", html_findings(jvm, &lead, names));
    put(object, "accounts", html_accounts(jvm, names));
    if (jvm->survey)
        put(object, "survey", html_survey(jvm->survey, names));
    put_count(object, "untraced", jvm->is_untraced);
    put_count(object, "blocked", jvm_is_blocked(jvm));
    put_count(object, "queueUnread", !jvm->is_untraced && jvm->queue.read_at_s < 0);
    if (!jvm->is_untraced) {
        put(object, "finalizerText", section_json(write_finalizer, jvm));
        put(object, "gapsText", section_json(text_write_gaps, jvm));
    }
    for (guint i = 0; i < jvm->sites->len; i++)
        json_array_append_new(
            sites, site_json(jvm, report_site(jvm, i), names, list_objects && jvm->objects_listed));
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
