#include "cli/fleet_options.h"

#include "cli/console.h"
#include "target/placement.h"

static void announce(G_GNUC_UNUSED void *context, const struct jvm_identity *jvm, bool is_late)
{
    static gint started;

    console_say(
        "Tracing pid %d (%s, Java %s, %s)%s%s.%s%s", jvm->pid, jvm->main_class ?: "unknown program",
        jvm->java_version, jvm->collector, jvm->placement.pod ? " in pod " : "", jvm->placement.pod ?: "",
        is_late ? " It could not be held in time, so its first objects may have no site." : "",
        jvm->is_started && !g_atomic_int_add(&started, 1) ? " Ctrl-C stops and prints the report." : "");
}

static void report_refusal(G_GNUC_UNUSED void *context, pid_t pid, const GError *error)
{
    console_error(pid, error);
}

static void report_restart(G_GNUC_UNUSED void *context, pid_t pid)
{
    console_say("The trace of pid %d starts anew, as it has no room for more sites or names. The objects "
                "seen so far are no longer followed.",
                pid);
}

struct member_options options_for_members(const struct options *options)
{
    struct member_options members = {options_for_tracer(options), options->filter, .on_attach = announce,
                                     .on_refusal = report_refusal, .on_restart = report_restart};

    members.tracer.is_frugal = !members.tracer.is_started;
    return members;
}

void warn_of_unknown_pods(const struct options *options)
{
    if (selection_needs_pod(&options->selection) && !placement_knows_pods())
        console_say("Warning: without " CONTAINER_LOGS " no JVM's pod is known, so the namespace, pod and "
                    "container options include and exclude none. Mount the node's folder there.");
}
