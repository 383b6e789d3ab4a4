#include "base/clock.h"
#include "target/kernel.h"
#include "trace/groundwork.h"
#include "trace/parts.h"

static bool build_readers(struct tracer *tracer, const struct tracer_options *options, GError **error)
{
    struct names *names = ledger_names(tracer->ledger);
    struct runtime *runtime = tracer->runtime;

    tracer->clock = jvm_clock_new(runtime, tracer->probes);
    tracer->threads = thread_names_new(tracer->probes);
    tracer->handles = handles_new(tracer->probes);
    tracer->gauges = gauges_new(runtime, names);
    tracer->sweeps = sweeps_new(runtime, tracer->gauges, names);
    tracer->constructions = constructions_new(runtime, names);
    tracer->tables = tables_new(tracer->probes, options, error);
    if (tracer->tables)
        tracer->namer = namer_new(runtime, tracer->probes, names, options, error);
    if (tracer->namer)
        tracer->stacks = stacks_new(tracer->probes, tracer->namer, tracer->ledger, error);
    if (tracer->stacks)
        tracer->records = records_new(tracer->probes, tracer->stacks, tracer->threads, tracer->constructions,
                                      options, error);
    if (!tracer->records)
        return false;
    tracer->left_open = left_open_new(runtime->process, tracer->stacks);
    tracer->join = queue_join_new(runtime, tracer->probes, tracer->clock, tracer->tables, names);
    tracer->watch = finalizer_watch_new(runtime, tracer->probes, tracer->clock, tracer->tables, names);
    return runtime->kind->check(runtime, error);
}

static bool arm(struct tracer *tracer, struct groundwork *groundwork, const struct tracer_options *options,
                GError **refusal, GError **error)
{
    tracer->sampling = groundwork->sampling;
    tracer->probes = probes_load(&groundwork->plan, &groundwork->settings, refusal);
    if (!tracer->probes || !build_readers(tracer, options, error))
        return false;
    tracer->steward = steward_start(tracer->probes, tracer->runtime->process, groundwork->cpu_share, refusal);
    if (!tracer->steward)
        return false;
    tracer->start_s = now_s();
    jvm_clock_start(tracer->clock, tracer->start_s);
    groundwork->identity.attached_unix_ms = g_get_real_time() / 1000;
    ledger_identify(tracer->ledger, groundwork->identity);
    tracer->probes->state->start_ns = (uint64_t)(tracer->start_s * 1e9);
    tracer->probes->state->capturing = true;
    tracer->surveyor = surveyor_new(tracer->runtime->process, tracer->probes, tracer->tables, tracer->steward,
                                    tracer->ledger, options->surveys);
    return true;
}

/* With a `refusal` it loads no probe. Otherwise it sets that, and no error, if the kernel will not have them.
 */
static struct tracer *attach(pid_t pid, const struct tracer_options *options, struct ledger *ledger,
                             GError **refusal, GError **error)
{
    __attribute__((cleanup(groundwork_clear))) struct groundwork groundwork;
    bool is_armed = groundwork_lay(pid, options, *refusal, ledger_names(ledger), &groundwork, error);
    struct tracer *tracer = g_new0(struct tracer, 1);

    tracer->ledger = ledger;
    tracer->is_frugal = options->is_frugal;
    tracer->runtime = g_steal_pointer(&groundwork.runtime);
    is_armed = is_armed && arm(tracer, &groundwork, options, refusal, error);
    if (tracer->runtime && !process_check_still_runs(tracer->runtime->process, error))
        is_armed = false;
    if (!is_armed)
        g_clear_pointer(&tracer, tracer_free);
    return tracer;
}

struct tracer *tracer_attach(pid_t pid, const struct tracer_options *options, struct ledger *ledger,
                             GError **error)
{
    g_autoptr(GError) refusal = NULL, failure = NULL;
    struct tracer *tracer = kernel_check(&refusal) ? attach(pid, options, ledger, &refusal, &failure) : NULL;

    if (!failure)
        return tracer ?: attach(pid, options, ledger, &refusal, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

void tracer_free(struct tracer *tracer)
{
    if (!tracer)
        return;
    steward_free(tracer->steward);
    surveyor_free(tracer->surveyor);
    dump_watch_clear(&tracer->dumps);
    finalizer_watch_free(tracer->watch);
    queue_join_free(tracer->join);
    records_free(tracer->records);
    left_open_free(tracer->left_open);
    sweeps_free(tracer->sweeps);
    gauges_free(tracer->gauges);
    handles_free(tracer->handles);
    constructions_free(tracer->constructions);
    stacks_free(tracer->stacks);
    namer_free(tracer->namer);
    tables_free(tracer->tables);
    thread_names_free(tracer->threads);
    jvm_clock_free(tracer->clock);
    probes_free(tracer->probes);
    runtime_free(tracer->runtime);
    g_free(tracer);
}
