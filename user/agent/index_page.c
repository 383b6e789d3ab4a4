/* Its links are relative, so that they work behind the API server's proxy. */
#include "agent/index_page.h"

#include <math.h>

#include "fleet/member.h"
#include "output/html/assets.h"
#include "output/lead.h"
#include "output/page.h"
#include "output/summary.h"
#include "output/summary_accounts.h"
#include "output/vocabulary.h"

static const char HEAD[] =
    "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">";

/* Most urgent first. */
enum standing {
    STANDING_SUSPECT,
    STANDING_NEARLY_FULL,
    STANDING_UNCONFIRMED,
    STANDING_UNSEEN,
    STANDING_CALM,
};

struct row {
    const struct member_view *member;
    struct lead lead;
    enum standing standing;
    double left_s; /* until something is full */
};

static void write_element(FILE *out, const char *tag, const char *text)
{
    g_autofree char *inert = page_escape(text ?: "");
    g_autofree char *markup = g_markup_escape_text(inert, -1);

    fprintf(out, "<%s>%s</%s>", tag, markup, tag);
}

static enum standing standing_of(const struct jvm_report *jvm, const struct lead *lead)
{
    if (verdict_is_suspect(lead->verdict))
        return STANDING_SUSPECT;
    if (jvm->heap.ran_out_at_s || account_is_nearly_spent(&lead->account))
        return STANDING_NEARLY_FULL;
    if (lead->verdict == VERDICT_UNCONFIRMED)
        return STANDING_UNCONFIRMED;
    return jvm_blind_because(jvm) || jvm_never_ran(jvm) ? STANDING_UNSEEN : STANDING_CALM;
}

static struct row row_of(const struct member_view *member)
{
    struct row row = {member, .standing = STANDING_UNSEEN, .left_s = INFINITY};
    const struct jvm_report *jvm;

    if (!member->bulletin)
        return row;
    jvm = bulletin_jvm(member->bulletin);
    row.lead = lead_of(jvm);
    row.standing = standing_of(jvm, &row.lead);
    if (jvm->heap.ran_out_at_s)
        row.left_s = -1;
    else if (row.lead.verdict == VERDICT_BACKLOG)
        row.left_s = 0;
    else if (lead_forecast_s(jvm, &row.lead.soonest) >= 0)
        row.left_s = row.lead.soonest.full_in_s;
    return row;
}

static int compare_urgency(gconstpointer left, gconstpointer right)
{
    const struct row *a = left, *b = right;

    return (int)a->standing - (int)b->standing
               ?: (a->left_s > b->left_s) - (a->left_s < b->left_s) ?: a->member->pid - b->member->pid;
}

static char *describe_trace(const struct bulletin *bulletin)
{
    const struct jvm_report *jvm = bulletin_jvm(bulletin);
    g_autofree char *summary = summary_sentence(jvm), *since = NULL;
    g_autoptr(GDateTime) attached = NULL;

    if (!bulletin->earlier.count)
        return g_steal_pointer(&summary);
    attached = g_date_time_new_from_unix_utc(jvm->identity.attached_unix_ms / 1000);
    since = g_date_time_format_iso8601(attached);
    return g_strdup_printf("%s Its trace started anew at %s (restart %u), as it had no room for more sites "
                           "or names. Older objects are not followed.",
                           summary, since, bulletin->earlier.count);
}

static void write_urgency(FILE *out, const struct jvm_report *jvm, const struct row *row)
{
    const struct account *account = &row->lead.soonest;
    g_autofree char *title = g_strdelimit(g_strdup(account_row(account->kind)->name), "_", ' ');

    fputs("<td>", out);
    if (row->lead.verdict != VERDICT_OK)
        fprintf(out, "<span class=badge>%s</span>", verdict_word(row->lead.verdict));
    if (jvm->heap.ran_out_at_s)
        fputs("<b>heap ran out</b>", out);
    else if (lead_forecast_s(jvm, account) >= 0)
        fprintf(out, "<b>full in %s</b>", duration_text(account->full_in_s).text);
    else if (row->standing == STANDING_NEARLY_FULL)
        fputs("<b>nearly full</b>", out);
    if (account->used)
        fprintf(out, "<small>%s: %s%s%s</small>", title, amount_text(account->kind, account->used).text,
                account->limit ? " of " : "",
                account->limit ? amount_text(account->kind, account->limit).text : "");
}

static void write_identity(FILE *out, const struct jvm_identity *identity)
{
    const struct placement *place = &identity->placement;
    g_autofree char *pod = g_strdup_printf("%s/%s", place->pod_namespace ?: "?", place->pod ?: "?");
    g_autoptr(GString) process = g_string_new(NULL);

    g_string_printf(process, "pid %d", identity->pid);
    if (place->container_pid && place->container_pid != identity->pid)
        g_string_append_printf(process, " (%d inside)", place->container_pid);
    if (place->container)
        g_string_append_printf(process, ", container %s", place->container);
    g_string_append_printf(process, ", Java %s, %s", identity->java_version ?: "?",
                           identity->collector ?: "?");
    fputs("<td>", out);
    if (place->pod)
        write_element(out, "b", pod);
    write_element(out, place->pod ? "div" : "b", identity->main_class);
    write_element(out, "small", process->str);
}

static void write_traced(FILE *out, const struct row *row)
{
    const struct jvm_report *jvm = bulletin_jvm(row->member->bulletin);
    g_autofree char *summary = describe_trace(row->member->bulletin);
    int pid = jvm->identity.pid;

    fprintf(out, "<tr class='jvm %s'>",
            verdict_word(row->standing == STANDING_NEARLY_FULL ? VERDICT_UNCONFIRMED : row->lead.verdict));
    write_urgency(out, jvm, row);
    write_identity(out, &jvm->identity);
    write_element(out, "td", summary);
    fprintf(
        out,
        "<td><b><a href=jvms/%d/report.html>Report</a></b><small><a href=jvms/%d/report.json>JSON</a> "
        "<a href=jvms/%d/profile.pb.gz>pprof</a> <a href=jvms/%d/capture.jleak>Capture</a></small></tr>\n",
        pid, pid, pid, pid);
}

static void write_untraced(FILE *out, const struct member_view *member)
{
    fprintf(out, "<tr class='jvm ok'><td><b>%s</b><td>pid %d", member->refusal ? "Not traced" : "Attaching",
            member->pid);
    write_element(out, "td", member->refusal);
    fputs("<td></tr>\n", out);
}

static void write_members(FILE *out, const GArray *members)
{
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct row));

    if (!members->len) {
        fputs("<section><p>None is running that the agent's options choose.</p></section>", out);
        return;
    }
    for (guint i = 0; i < members->len; i++)
        g_array_append_vals(rows, (struct row[]){row_of(&g_array_index(members, struct member_view, i))}, 1);
    g_array_sort(rows, compare_urgency);
    fputs("<section id=jvms><table><tr><th>Most urgent first<th>JVM<th>Finding<th></tr>\n", out);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);

        if (row->member->bulletin)
            write_traced(out, row);
        else
            write_untraced(out, row->member);
    }
    fputs("</table></section>", out);
}

static void write_lost(FILE *out, struct lost_captures *lost)
{
    g_autoptr(GPtrArray) latest = lost_captures_list(lost);

    if (!latest->len)
        return;
    fprintf(
        out,
        "<section><h2>Captures that could not be saved: %u</h2><table><tr><th>Name<th>Verdict<th>Why</tr>\n",
        lost_captures_count(lost));
    for (guint i = 0; i < latest->len; i++) {
        const struct lost_capture *capture = latest->pdata[i];

        fputs("<tr class=leak>", out);
        write_element(out, "td", capture->name);
        write_element(out, "td", capture->verdict);
        write_element(out, "td", capture->reason);
        fputs("</tr>\n", out);
    }
    fputs("</table></section>", out);
}

static void write_saved(FILE *out, const struct archive *archive)
{
    g_autoptr(GPtrArray) saved = archive_list(archive);
    guint removed = archive_count_removed(archive);

    if (!saved->len && !removed)
        return;
    fputs("<section id=saved><h2>Saved captures <small>newest first</small></h2><ul>\n", out);
    /* An archive's names hold only safe characters. */
    for (guint i = 0; i < saved->len; i++) {
        const char *name = saved->pdata[i];

        fprintf(out, "<li><a href=captures/%s>%s</a> (<a href=captures/%s/report.html>Report</a>)</li>\n",
                name, name, name);
    }
    fputs("</ul>", out);
    if (removed)
        fprintf(out, "<p>Older captures removed to make room: %u.</p>", removed);
    fputs("</section>", out);
}

void index_page_write(FILE *out, const char *node, const GArray *members, const struct archive *archive,
                      struct lost_captures *lost)
{
    g_autofree char *title = g_strconcat("JVMs on ", node, NULL);

    fputs(HEAD, out);
    write_element(out, "title", title);
    fprintf(out, "<style>%s</style>\n<main><p class=brand>jleakbpf agent</p>", HTML_INDEX_STYLE);
    write_element(out, "h1", title);
    write_members(out, members);
    write_lost(out, lost);
    write_saved(out, archive);
    fputs("<p><a href=metrics>Metrics</a></p></main>\n", out);
}
