#include "agent/routes.h"

#include "agent/index_page.h"
#include "base/clock.h"
#include "capture/load.h"
#include "formats/formats.h"
#include "output/metrics.h"
#include "target/placement.h"

#define HTML_TYPE "text/html; charset=utf-8"
#define CAPTURE_TYPE "application/vnd.sqlite3"
#define NOT_HERE "There is nothing here. / lists what there is."
#define OBJECTS_FRESH_S 5.0
#define OBJECTS_PATIENCE_S 12.0

enum {
    WAITING_LIMIT = 16
};

const char *const HEALTH_PATHS[] = {"/healthz", "/readyz", NULL};

static const struct view {
    const char *name, *content_type;
    enum detail detail;
} VIEWS[] = {
    {"report.html", HTML_TYPE, DETAIL_REPORT},
    {"report.json", "application/json", DETAIL_REPORT},
    {"report.txt", "text/plain; charset=utf-8", DETAIL_REPORT},
    {"profile.pb.gz", "application/octet-stream", DETAIL_REPORT},
    {"capture.jleak", CAPTURE_TYPE, DETAIL_OBJECTS},
};

struct rendering {
    const struct routes *routes;
    const struct view *view;
    const struct report *report;
};

struct jvm_request {
    struct routes *routes;
    struct evhttp_request *request;
    const struct view *view;
    pid_t pid;
    double asked_s;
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

static void answer_with(const struct routes *routes, struct evhttp_request *request, const struct view *view,
                        const struct report *report)
{
    server_answer(routes->server, request, view->content_type, write_view,
                  &(struct rendering){routes, view, report});
}

static const struct member_view *find_member(const GArray *members, pid_t pid)
{
    for (guint i = 0; i < members->len; i++) {
        if (g_array_index(members, struct member_view, i).pid == pid)
            return &g_array_index(members, struct member_view, i);
    }
    return NULL;
}

/* Objects are listed only on demand, so a request for a capture waits for them. */
static void serve_jvm(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *context)
{
    struct jvm_request *asked = context;
    struct routes *routes = asked->routes;
    g_autoptr(GArray) members = fleet_view(routes->fleet);
    const struct member_view *member = find_member(members, asked->pid);
    const struct bulletin *bulletin = member ? member->bulletin : NULL;
    bool suffices =
        bulletin &&
        (asked->view->detail == DETAIL_REPORT ||
         (bulletin->detail == DETAIL_OBJECTS && bulletin->made_s > asked->asked_s - OBJECTS_FRESH_S));

    if (!member || member->refusal) {
        server_answer_text(asked->request, HTTP_NOTFOUND,
                           "No JVM with this pid is being traced. / lists those that are.");
    } else if (suffices) {
        answer_with(routes, asked->request, asked->view, bulletin->report);
    } else if (routes->waiting > WAITING_LIMIT || now_s() > asked->asked_s + OBJECTS_PATIENCE_S) {
        server_answer_text(asked->request, HTTP_SERVUNAVAIL, "That report is not ready. Try again soon.");
    } else {
        fleet_ask(routes->fleet, asked->pid, asked->view->detail);
        server_postpone(routes->server, serve_jvm, asked);
        return;
    }
    routes->waiting--;
    g_free(asked);
}

static void serve_saved(const struct routes *routes, struct evhttp_request *request, const char *name,
                        const struct view *view)
{
    g_autofree char *path = archive_path(routes->archive, name);
    g_autoptr(GError) error = NULL;
    g_autoptr(Capture) capture = path && view ? capture_load(path, NULL, &error) : NULL;

    if (capture)
        answer_with(routes, request, view, capture->report);
    else if (path && !view)
        server_answer_file(request, CAPTURE_TYPE, path);
    else
        server_answer_text(request, error ? HTTP_INTERNAL : HTTP_NOTFOUND, error ? error->message : NOT_HERE);
}

static void write_metrics(FILE *out, const void *context)
{
    const struct routes *routes = context;
    g_autoptr(GArray) members = fleet_view(routes->fleet);
    g_autoptr(GPtrArray) saved = archive_list(routes->archive);
    GPtrArray *bulletins = g_ptr_array_new_with_free_func(bulletin_release);
    struct report *report;
    guint refused = 0;

    for (guint i = 0; i < members->len; i++) {
        const struct member_view *member = &g_array_index(members, struct member_view, i);

        refused += member->refusal != NULL;
        if (member->bulletin)
            g_ptr_array_add(bulletins, bulletin_hold(member->bulletin));
    }
    report = bulletins_report(bulletins);
    metrics_write_node(out, placement_node(), "traced_jvms", "JVMs being traced.", report->jvms->len);
    metrics_write_node(out, placement_node(), "untraced_jvms", "Wanted JVMs that cannot be traced.", refused);
    metrics_write_node(out, placement_node(), "saved_captures", "Captures of JVMs that died with a suspect.",
                       saved->len);
    metrics_write_node(out, placement_node(), "last_capture_timestamp_seconds",
                       "When the newest capture was saved; 0 if there is none.",
                       saved->len ? archive_saved_unix_s(saved->pdata[0]) : 0);
    metrics_write_report(out, report, &routes->format_options);
    report_free(report);
}

static void write_index(FILE *out, const void *context)
{
    const struct routes *routes = context;
    g_autoptr(GArray) members = fleet_view(routes->fleet);
    g_autoptr(GPtrArray) saved = archive_list(routes->archive);

    index_page_write(out, placement_node(), members, saved);
}

/* /jvms/PID/VIEW, /captures/NAME and /captures/NAME/VIEW */
static void serve_by_parts(struct routes *routes, struct evhttp_request *request, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", 4);
    guint count = g_strv_length(parts);
    const struct view *view = count == 4 ? find_view(parts[3]) : NULL;
    guint64 pid;

    if (view && g_str_equal(parts[1], "jvms") &&
        g_ascii_string_to_unsigned(parts[2], 10, 1, G_MAXINT, &pid, NULL)) {
        routes->waiting++;
        serve_jvm(-1, 0,
                  g_memdup2(&(struct jvm_request){routes, request, view, (pid_t)pid, now_s()},
                            sizeof(struct jvm_request)));
    } else if ((view || count == 3) && g_str_equal(parts[1], "captures")) {
        serve_saved(routes, request, parts[2], view);
    } else {
        server_answer_text(request, HTTP_NOTFOUND, NOT_HERE);
    }
}

void routes_handle(void *context, struct evhttp_request *request, const char *path)
{
    struct routes *routes = context;

    if (g_strv_contains(HEALTH_PATHS, path)) {
        bool is_well = fleet_is_healthy(routes->fleet) &&
                       (g_str_equal(path, "/healthz") || fleet_is_ready(routes->fleet));

        server_answer_text(request, is_well ? HTTP_OK : HTTP_SERVUNAVAIL,
                           is_well ? "ok" : "not looking for JVMs");
    } else if (g_str_equal(path, "/metrics")) {
        server_answer(routes->server, request, "text/plain; version=0.0.4; charset=utf-8", write_metrics,
                      routes);
    } else if (g_str_equal(path, "/")) {
        server_answer(routes->server, request, HTML_TYPE, write_index, routes);
    } else {
        serve_by_parts(routes, request, path);
    }
}
