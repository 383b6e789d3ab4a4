#include "output/text.h"

#include "output/page.h"
#include "output/quantity.h"
#include "output/summary.h"
#include "output/text_sections.h"
#include "output/text_survey.h"

static void write_summary(FILE *out, const struct jvm_report *jvm)
{
    g_autofree char *sentence = summary_sentence(jvm);

    page_print(out, 0, 0, "%s", sentence);
}

static void write_pod(FILE *out, const struct jvm_report *jvm)
{
    const struct placement *placement = &jvm->identity.placement;

    if (placement->pod)
        page_print(out, 0, 2, "%s, in container %s of pod %s/%s on %s.",
                   jvm->identity.main_class ?: "It runs", placement->container ?: "?",
                   placement->pod_namespace ?: "?", placement->pod, placement->node ?: "?");
}

static void write_circumstances(FILE *out, const struct jvm_report *jvm)
{
    g_autoptr(GString) collections = g_string_new(NULL);

    if (!jvm->identity.unfollowed_because)
        g_string_printf(collections, ", through %s",
                        counted_text(jvm->collections, "garbage collection").text);
    if (collections->len && jvm->collections)
        g_string_append_printf(collections, " (%s of old objects)",
                               jvm->old_collections ? count_text(jvm->old_collections).text : "none");
    if (jvm_surveys(jvm))
        g_string_append_printf(collections, "%s %s of the heap", collections->len ? " and" : ", with",
                               counted_text(jvm_surveys(jvm), "survey").text);
    page_print(out, 0, 2, "Pid %d, Java %s, %s: traced for %s%s.", jvm->identity.pid,
               jvm->identity.java_version, jvm->identity.collector, duration_text(jvm->duration_s).text,
               collections->str);
    write_pod(out, jvm);
    if (jvm->stoppage.total_s > 0)
        page_print(
            out, 0, 2,
            "The JVM was stopped or frozen for %s of that%s. Ages, rates and verdicts leave that time out.",
            duration_text(jvm->stoppage.total_s).text, jvm->stoppage.goes_on ? ", and still is" : "");
    if (jvm->jvm_ended)
        page_print(out, 0, 2, "The JVM has ended%s. This is the last state seen before its end.%s",
                   jvm->called_exec ? " by calling exec, and the program that took its place was not traced"
                                    : "",
                   jvm->queue.predates_collection && jvm->queue.read_at_s >= 0
                       ? " Its finalizer queue was last read before its last collection, so some objects "
                         "shown as live may have been queued."
                       : "");
}

static void write_untraced(FILE *out, const struct jvm_report *jvm, guint top)
{
    text_write_survey_source(out, jvm);
    write_pod(out, jvm);
    text_write_accounts(out, jvm);
    text_write_survey(out, jvm, top);
}

static void write_trace(FILE *out, const struct jvm_report *jvm, guint top)
{
    bool holders_lead = jvm_growing_holder(jvm) ||
                        (!jvm->filtered && (!jvm->sites->len || report_site(jvm, 0)->verdict == VERDICT_OK));

    write_circumstances(out, jvm);
    fputc('\n', out);
    text_write_accounts(out, jvm);
    text_write_queue(out, jvm);
    text_write_finalizer_thread(out, jvm);
    text_write_untracked(out, jvm);
    fputc('\n', out);
    if (holders_lead)
        text_write_traced_holders(out, jvm, top);
    text_write_sites(out, jvm, top);
    fputc('\n', out);
    if (!holders_lead && !jvm->filtered)
        text_write_traced_holders(out, jvm, top);
    text_write_gaps(out, jvm);
}

void text_write_report(FILE *out, const struct report *report, const struct format_options *options)
{
    if (!report->jvms->len)
        page_print(out, 0, 0, "No JVM was traced.");
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        if (i)
            fputs("\n----------------------------------------\n\n", out);
        write_summary(out, jvm);
        fputc('\n', out);
        (jvm->is_untraced ? write_untraced : write_trace)(out, jvm, options->top);
    }
}

void text_write_first_look(FILE *out, const struct jvm_report *jvm)
{
    if (jvm->queue.thread.activity == FINALIZER_STUCK)
        write_summary(out, jvm);
    text_write_untracked(out, jvm);
}
