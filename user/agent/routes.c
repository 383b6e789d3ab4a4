#include "agent/routes.h"

#include "agent/index_page.h"
#include "base/clock.h"
#include "capture/load.h"
#include "formats/formats.h"
#include "output/metrics.h"
#include "output/page.h"
#include "output/pprof/pprof.h"
#include "target/placement.h"

#define HTML_TYPE "text/html; charset=utf-8"
#define CAPTURE_TYPE "application/vnd.sqlite3"
#define PROFILE_TYPE "application/octet-stream"
#define NOT_HERE "There is nothing here. / lists what there is."
#define OBJECTS_FRESH_S 5.0
#define OBJECTS_PATIENCE_S 12.0

static const struct view {
    const char *name, *content_type;
    enum detail detail;
} VIEWS[] = {
    {"report.html", HTML_TYPE, DETAIL_REPORT},
    {"report.json", "application/json", DETAIL_REPORT},
    {"report.txt", "text/plain; charset=utf-8", DETAIL_REPORT},
    {"profile.pb.gz", PROFILE_TYPE, DETAIL_REPORT},
    {"capture.jleak", CAPTURE_TYPE, DETAIL_OBJECTS},
};

struct rendering {
    const struct routes *routes;
    const struct view *view;
    const struct report *report;
};

static const struct view *find_view(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(VIEWS); i++) {
        if (g_str_equal(VIEWS[i].name, name))
            return &VIEWS[i];
    }
    return NULL;
}

static void write_view(FILE *out, const void *context)
{
    const struct rendering *rendering = context;

    format_for_path(rendering->view->name)->write(out, rendering->report, &rendering->routes->format_options);
}

static struct answer answer_view(const struct routes *routes, const struct view *view,
                                 const struct report *report)
{
    return answer_written(view->content_type, write_view, &(struct rendering){routes, view, report});
}

static const struct member_view *find_member(const GArray *members, pid_t pid)
{
    for (guint i = 0; i < members->len; i++) {
        if (g_array_index(members, struct member_view, i).pid == pid)
            return &g_array_index(members, struct member_view, i);
    }
    return NULL;
}

static struct answer answer_refusal(const char *refusal)
{
    g_autofree char *inert = page_escape(refusal);
    g_autofree char *text = g_strconcat("This JVM is not traced: ", inert, NULL);

    return answer_text(HTTP_NOTFOUND, text);
}

/* Objects are listed only on demand, so a request for a capture waits for them. */
static struct answer answer_jvm(const struct routes *routes, pid_t pid, const struct view *view,
                                double asked_s)
{
    g_autoptr(GArray) members = fleet_view(routes->fleet);
    const struct member_view *member = find_member(members, pid);
    const struct bulletin *bulletin = member ? member->bulletin : NULL;

    if (!member)
        return answer_text(HTTP_NOTFOUND, "No JVM with this pid is being traced. / lists those that are.");
    if (member->refusal)
        return answer_refusal(member->refusal);
    if (bulletin && (view->detail == DETAIL_REPORT ||
                     (bulletin->detail == DETAIL_OBJECTS && bulletin->made_s > asked_s - OBJECTS_FRESH_S)))
        return answer_view(routes, view, bulletin->report);
    if (now_s() > asked_s + OBJECTS_PATIENCE_S)
        return answer_text(HTTP_SERVUNAVAIL, "That report is not ready. Try again soon.");
    fleet_ask(routes->fleet, pid, view->detail);
    return (struct answer){0};
}

static struct answer answer_saved(const struct routes *routes, const char *name, const struct view *view)
{
    g_autofree char *path = archive_path(routes->archive, name);
    g_autoptr(GError) error = NULL;
    g_autoptr(Capture) capture = NULL;

    if (!path)
        return answer_text(HTTP_NOTFOUND, NOT_HERE);
    if (!view)
        return answer_file(CAPTURE_TYPE, path);
    capture = capture_load(path, NULL, &error);
    return capture ? answer_view(routes, view, capture->report) : answer_text(HTTP_INTERNAL, error->message);
}

static void write_capture_metrics(FILE *out, const struct routes *routes)
{
    g_autoptr(GPtrArray) saved = archive_list(routes->archive), lost = lost_captures_list(routes->lost);
    const struct lost_capture *last_lost = lost->len ? lost->pdata[0] : NULL;

    metrics_write_node(out, placement_node(), "saved_captures", "Captures of JVMs that had a suspect.",
                       saved->len);
    metrics_write_node(out, placement_node(), "last_capture_timestamp_seconds",
                       "When the newest capture was saved; 0 if there is none.",
                       saved->len ? archive_saved_unix_s(saved->pdata[0]) : 0);
    metrics_write_node(out, placement_node(), "removed_captures_total",
                       "Captures that were removed to make room.", archive_count_removed(routes->archive));
    metrics_write_node(out, placement_node(), "lost_captures_total",
                       "Suspects whose captures could not be saved.", lost_captures_count(routes->lost));
    metrics_write_node(out, placement_node(), "last_lost_capture_timestamp_seconds",
                       "When a capture last could not be saved; 0 if never.",
                       last_lost ? archive_saved_unix_s(last_lost->name) : 0);
}

/* Of the members that have published one. Its keepsakes are their bulletins. */
static struct report *report_of(const GArray *members)
{
    GPtrArray *bulletins = g_ptr_array_new_with_free_func(bulletin_release);

    for (guint i = 0; i < members->len; i++) {
        if (g_array_index(members, struct member_view, i).bulletin)
            g_ptr_array_add(bulletins, bulletin_hold(g_array_index(members, struct member_view, i).bulletin));
    }
    return bulletins_report(bulletins);
}

/* The labels name the pod already. */
static const char *without_pod(const char *refusal)
{
    const char *end = g_str_has_prefix(refusal, "in pod ") ? strstr(refusal, ": ") : NULL;

    return end ? end + strlen(": ") : refusal;
}

static void write_finding(FILE *out, const struct member_view *member)
{
    struct names *names;

    if (member->bulletin) {
        const struct jvm_report *jvm = bulletin_jvm(member->bulletin);

        metrics_write_finding(out, &jvm->identity, headline_of(jvm));
        return;
    }
    names = names_new();
    metrics_write_finding(
        out, &(struct jvm_identity){.pid = member->pid, .placement = placement_of(member->pid, names)},
        member->refusal ? (struct headline){HEADLINE_UNTRACED,
                                            g_strconcat("Not traced: ", without_pod(member->refusal), NULL)}
                        : (struct headline){HEADLINE_UNKNOWN, g_strdup("Attaching")});
    names_free(names);
}

static void write_metrics(FILE *out, const void *context)
{
    const struct routes *routes = context;
    g_autoptr(GArray) members = fleet_view(routes->fleet);
    g_autofree guint *restarts = g_new(guint, members->len);
    struct report *report = report_of(members);
    guint refused = 0;

    metrics_begin_findings(out);
    for (guint i = 0; i < members->len; i++) {
        const struct member_view *member = &g_array_index(members, struct member_view, i);

        refused += member->refusal != NULL;
        write_finding(out, member);
    }
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct bulletin *bulletin = report->keepsakes->pdata[i];

        restarts[i] = bulletin->earlier.count;
        earlier_traces_carry_into(&bulletin->earlier, &g_array_index(report->jvms, struct jvm_report, i));
    }
    metrics_write_node(out, placement_node(), "traced_jvms", "JVMs being traced.", report->jvms->len);
    metrics_write_node(out, placement_node(), "untraced_jvms", "Wanted JVMs that cannot be traced.", refused);
    write_capture_metrics(out, routes);
    metrics_write_counts(out, report, "trace_restarts_total", "Times that the trace started anew.", restarts);
    metrics_write_report(out, report, &routes->format_options);
    report_free(report);
}

static void write_node_profile(FILE *out, const void *context)
{
    const struct routes *routes = context;
    g_autoptr(GArray) members = fleet_view(routes->fleet);
    struct report *report = report_of(members);

    pprof_write_scrape(out, report, g_get_real_time() * 1000);
    report_free(report);
}

/* A client that gives `seconds` would take our totals for the change in that time. */
static struct answer answer_node_profile(const struct routes *routes, const char *query)
{
    if (g_str_has_prefix(query, "seconds=") || strstr(query, "&seconds="))
        return answer_text(HTTP_BADREQUEST,
                           "This profile holds totals, and not the change over some seconds. "
                           "Leave out `seconds`, or turn off the scraper's `delta`.");
    return answer_written(PROFILE_TYPE, write_node_profile, routes);
}

static void write_index(FILE *out, const void *context)
{
    const struct routes *routes = context;
    g_autoptr(GArray) members = fleet_view(routes->fleet);

    index_page_write(out, placement_node(), members, routes->archive, routes->lost);
}

/* /jvms/PID/VIEW, /captures/NAME and /captures/NAME/VIEW */
static struct answer answer_report(const struct routes *routes, const char *path, double asked_s)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", 4);
    guint count = g_strv_length(parts);
    const struct view *view = count == 4 ? find_view(parts[3]) : NULL;
    guint64 pid;

    if (view && g_str_equal(parts[1], "jvms") &&
        g_ascii_string_to_unsigned(parts[2], 10, 1, G_MAXINT, &pid, NULL))
        return answer_jvm(routes, (pid_t)pid, view, asked_s);
    if ((view || count == 3) && g_str_equal(parts[1], "captures"))
        return answer_saved(routes, parts[2], view);
    return answer_text(HTTP_NOTFOUND, NOT_HERE);
}

static struct answer answer_health(const struct routes *routes, const char *path)
{
    if (fleet_is_healthy(routes->fleet) && (g_str_equal(path, "/healthz") || fleet_is_ready(routes->fleet)))
        return answer_text(HTTP_OK, "ok");
    return answer_text(HTTP_SERVUNAVAIL, "not looking for JVMs");
}

enum route_kind routes_classify(const char *path)
{
    if (g_str_equal(path, "/healthz") || g_str_equal(path, "/readyz"))
        return ROUTE_HEALTH;
    return g_str_equal(path, "/metrics") || g_str_equal(path, "/") ? ROUTE_OVERVIEW : ROUTE_REPORT;
}

struct answer routes_answer(void *context, const struct question *question)
{
    const struct routes *routes = context;
    const char *path = question->path;

    if (routes_classify(path) == ROUTE_HEALTH)
        return answer_health(routes, path);
    if (g_str_equal(path, "/metrics"))
        return answer_written("text/plain; version=0.0.4; charset=utf-8", write_metrics, routes);
    if (g_str_equal(path, "/"))
        return answer_written(HTML_TYPE, write_index, routes);
    if (g_str_equal(path, "/debug/pprof/allocs") || g_str_equal(path, "/debug/pprof/heap"))
        return answer_node_profile(routes, question->query);
    return answer_report(routes, path, question->asked_s);
}
