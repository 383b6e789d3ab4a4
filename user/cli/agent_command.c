#include <sys/resource.h>
#include <unistd.h>

#include "agent/routes.h"
#include "cli/console.h"
#include "cli/exit_status.h"
#include "cli/fleet_commands.h"
#include "cli/fleet_options.h"
#include "cli/progress.h"
#include "cli/stop_signals.h"
#include "fleet/discovery.h"
#include "output/summary.h"

enum {
    SERVING_NICENESS = 5
};

static void save(const struct routes *routes, struct bulletin *bulletin, const char *occasion)
{
    const struct jvm_report *jvm = bulletin_jvm(bulletin);
    g_autoptr(GError) error = NULL;
    g_autofree char *name = NULL, *verdict = NULL;

    if (routes->archive)
        name = archive_add(routes->archive, bulletin->report, &routes->format_options, &error);
    else
        fail(&error, "its capture was not kept: the agent has no --data-dir. Give it one.");
    if (name) {
        console_say("Pid %d %s. Its capture is %s.", jvm->identity.pid, occasion, name);
        return;
    }
    name = archive_name_for(&jvm->identity);
    verdict = summary_sentence(jvm);
    lost_captures_add(routes->lost, name, verdict, error->message);
    console_say("Pid %d %s. %s", jvm->identity.pid, occasion, verdict);
    console_error(jvm->identity.pid, error);
}

static void save_if_suspect(void *routes, struct bulletin *last, enum ending ending)
{
    static const char *const OCCASIONS[] = {
        [ENDING_JVM_ENDED] = "ended with a suspect",
        [ENDING_STARTS_ANEW] = "had a suspect when its trace started anew",
        [ENDING_STOPPED] = "has a suspect, and runs on",
    };

    if (jvm_has_suspect(bulletin_jvm(last)))
        save(routes, last, OCCASIONS[ending]);
}

static void save_for_dump(void *routes, struct bulletin *bulletin)
{
    save(routes, bulletin, "wrote a heap dump");
}

static void serve(const struct options *options, struct server *server, struct routes *routes, int signal_fd)
{
    struct member_options members = options_for_members(options);

    members.ends_with_objects = routes->archive;
    members.on_dump = routes->archive ? save_for_dump : NULL;
    members.on_end = save_if_suspect;
    members.context = routes;
    warn_of_unknown_pods(options);
    console_say("Listening on http://%s/", server_address(server));
    routes->lost = lost_captures_open(routes->archive);
    routes->fleet = fleet_start(discovery_new(&options->selection), &members);
    /* For this thread and those that make its answers, so that on a busy node the tracers go first. */
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + SERVING_NICENESS);
    server_run(server, signal_fd);
    stop_signals_allow_abort(stop_signals_arrived(signal_fd));
    fleet_stop(routes->fleet);
}

int agent_command(const struct options *options)
{
    struct routes routes = {.format_options = options_for_formats(options)};
    struct server_options serving = {options->listen_address, options->token_path, routes_classify,
                                     routes_answer, &routes};
    struct server *server = NULL;
    g_autoptr(GError) error = NULL;
    int signal_fd;

    progress_note_refusal();
    if ((!options->data_folder ||
         (routes.archive = archive_open(options->data_folder, options->data_limit_bytes, &error))) &&
        (server = server_open(&serving, &error)) && (signal_fd = stop_signals_open(&error)) >= 0) {
        serve(options, server, &routes, signal_fd);
        close(signal_fd);
    } else {
        console_error(0, error);
    }
    server_free(server);
    fleet_free(routes.fleet);
    lost_captures_close(routes.lost);
    archive_free(routes.archive);
    return error ? STATUS_FAILED : STATUS_DONE;
}
