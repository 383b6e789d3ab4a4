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

static void write_traced(FILE *out, const struct jvm_report *jvm)
{
    const struct jvm_identity *identity = &jvm->identity;
    g_autofree char *summary = summary_sentence(jvm);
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

void index_page_write(FILE *out, const char *node, const GArray *members, const GPtrArray *saved)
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
            write_traced(out, bulletin_jvm(member->bulletin));
        else
            write_untraced(out, member);
    }
    fputs(saved->len ? "</table><h2>Died with a suspect</h2><ul>\n" : "</table><ul>", out);
    /* An archive's names hold only safe characters. */
    for (guint i = 0; i < saved->len; i++) {
        const char *name = saved->pdata[i];

        fprintf(out, "<li><a href=captures/%s>%s</a> (<a href=captures/%s/report.html>Report</a>)</li>\n",
                name, name, name);
    }
    fputs("</ul><p><a href=metrics>Metrics</a></p>\n", out);
}
