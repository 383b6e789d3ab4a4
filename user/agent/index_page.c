/* Its links are relative, so that they work behind the API server's proxy. */
#include "agent/index_page.h"

#include "fleet/member.h"
#include "output/page.h"
#include "output/summary.h"

static const char HEAD[] =
    "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    "<title>jleakbpf</title><style>:root{color-scheme:light dark}body{font:15px/1.4 system-ui;margin:2em}"
    "table{border-collapse:collapse}"
    "td,th{padding:.4em .8em;text-align:left;vertical-align:top;border-top:1px solid #8884}"
    ".suspect{background:#e334}</style>\n";

static void write_element(FILE *out, const char *tag, const char *text)
{
    g_autofree char *inert = page_escape(text ?: "");
    g_autofree char *markup = g_markup_escape_text(inert, -1);

    fprintf(out, "<%s>%s</%s>", tag, markup, tag);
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

static void write_traced(FILE *out, const struct bulletin *bulletin)
{
    const struct jvm_report *jvm = bulletin_jvm(bulletin);
    const struct jvm_identity *identity = &jvm->identity;
    g_autofree char *summary = describe_trace(bulletin);
    const char *cells[] = {identity->placement.pod_namespace,
                           identity->placement.pod,
                           identity->placement.container,
                           identity->main_class,
                           identity->java_version,
                           identity->collector,
                           summary};
    int pid = identity->pid;

    fprintf(out, "<tr%s><td>%d (%d)</td>", jvm_has_suspect(jvm) ? " class=suspect" : "", pid,
            identity->placement.container_pid);
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        write_element(out, "td", cells[i]);
    fprintf(out,
            "<td><a href=jvms/%d/report.html>Report</a> <a href=jvms/%d/report.json>JSON</a> "
            "<a href=jvms/%d/profile.pb.gz>pprof</a> <a href=jvms/%d/capture.jleak>Capture</a></td></tr>\n",
            pid, pid, pid, pid);
}

static void write_untraced(FILE *out, const struct member_view *member)
{
    g_autofree char *why =
        member->refusal ? g_strconcat("Not traced: ", member->refusal, NULL) : g_strdup("Attaching.");

    fprintf(out, "<tr><td>%d</td><td colspan=6></td>", member->pid);
    write_element(out, "td", why);
    fputs("<td></td></tr>\n", out);
}

static void write_lost(FILE *out, struct lost_captures *lost)
{
    g_autoptr(GPtrArray) latest = lost_captures_list(lost);

    if (!latest->len)
        return;
    fprintf(out, "<h2>Captures that could not be saved: %u</h2><table><tr><th>Name<th>Verdict<th>Why</tr>\n",
            lost_captures_count(lost));
    for (guint i = 0; i < latest->len; i++) {
        const struct lost_capture *capture = latest->pdata[i];

        fputs("<tr class=suspect>", out);
        write_element(out, "td", capture->name);
        write_element(out, "td", capture->verdict);
        write_element(out, "td", capture->reason);
        fputs("</tr>\n", out);
    }
    fputs("</table>", out);
}

static void write_saved(FILE *out, const struct archive *archive)
{
    g_autoptr(GPtrArray) saved = archive_list(archive);
    guint removed = archive_count_removed(archive);

    fputs(saved->len ? "<h2>Saved captures of suspects</h2><ul>\n" : "<ul>", out);
    /* An archive's names hold only safe characters. */
    for (guint i = 0; i < saved->len; i++) {
        const char *name = saved->pdata[i];

        fprintf(out, "<li><a href=captures/%s>%s</a> (<a href=captures/%s/report.html>Report</a>)</li>\n",
                name, name, name);
    }
    fputs("</ul>", out);
    if (removed)
        fprintf(out, "<p>Older captures removed to make room: %u.</p>", removed);
}

void index_page_write(FILE *out, const char *node, const GArray *members, const struct archive *archive,
                      struct lost_captures *lost)
{
    g_autofree char *title = g_strconcat("JVMs on ", node, NULL);

    fputs(HEAD, out);
    write_element(out, "h1", title);
    fputs(members->len ? "<table><tr><th>Pid (inside)<th>Namespace<th>Pod<th>Container"
                         "<th>Main class<th>JDK<th>Collector<th>Verdict<th></tr>\n"
                       : "<p>None is running that the agent's options choose.</p><table>",
          out);
    for (guint i = 0; i < members->len; i++) {
        const struct member_view *member = &g_array_index(members, struct member_view, i);

        if (member->bulletin)
            write_traced(out, member->bulletin);
        else
            write_untraced(out, member);
    }
    fputs("</table>", out);
    write_lost(out, lost);
    write_saved(out, archive);
    fputs("<p><a href=metrics>Metrics</a></p>\n", out);
}
