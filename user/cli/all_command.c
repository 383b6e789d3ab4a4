#include "cli/console.h"
#include "cli/fleet_commands.h"
#include "cli/fleet_options.h"
#include "cli/fleet_trace.h"
#include "cli/stop_signals.h"
#include "fleet/discovery.h"

int all_command(const struct options *options)
{
    enum exit_status status = STATUS_FAILED;
    g_autoptr(GError) error = NULL;
    struct fleet_trace trace;

    if (fleet_trace_open(&trace, options, &error)) {
        warn_of_unknown_pods(options);
        console_say("Watching for JVMs. Ctrl-C stops and prints the report.");
        fleet_trace_follow(&trace, discovery_new(&options->selection), NULL, NULL);
        stop_signals_allow_abort(stop_signals_arrived(trace.signal_fd));
        status = outputs_publish_last(&trace.outputs, fleet_trace_stop(&trace));
    } else {
        console_error(0, error);
    }
    fleet_trace_close(&trace);
    return status;
}
