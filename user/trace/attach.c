#include "base/clock.h"
#include "hotspot/gc/collector.h"
#include "target/kernel.h"
#include "trace/parts.h"

enum {
    RING_BYTES = 1 << 20,
    RING_BYTES_WITH_BIRTHS = 16 << 20,
};

static bool load_probes(struct tracer *tracer, const struct tracer_options *options, GError **error)
{
    const struct jvm *jvm = tracer->jvm;
    struct settings settings = {
        .code = jvm->code,
        .objects = jvm->objects,
        .threads = jvm->threads,
        .max_objects = options->max_objects,
        .ring_bytes = options->on_birth ? RING_BYTES_WITH_BIRTHS : RING_BYTES,
        .report_births = options->on_birth,
    };

    if (!collector_read(tracer->jvm, &settings.gc, error) || !kernel_check(error))
        return false;
    tracer->start_s = now_s();
    settings.start_ns = (uint64_t)(tracer->start_s * 1e9);
    tracer->probes = probes_load(jvm, &settings, error);
    ledger_identify(tracer->ledger,
                    (struct jvm_identity){
                        .pid = process_pid(jvm->process),
                        .java_version = names_string(ledger_names(tracer->ledger), jvm->version),
                        .collector = collector_name(settings.gc.collector),
                    });
    return tracer->probes;
}

static bool build_readers(struct tracer *tracer, const struct tracer_options *options, GError **error)
{
    struct names *names = ledger_names(tracer->ledger);
    struct jvm *jvm = tracer->jvm;

    tracer->heap = heap_new(jvm);
    tracer->threads = thread_names_new(tracer->probes);
    tracer->tables = tables_new(tracer->probes, options->max_objects, error);
    if (tracer->tables)
        tracer->namer = namer_new(jvm, tracer->probes, names, error);
    if (tracer->namer)
        tracer->stacks = stacks_new(tracer->probes, tracer->namer, tracer->ledger, error);
    if (tracer->stacks)
        tracer->records = records_new(tracer->probes, tracer->stacks, tracer->threads, options, error);
    if (!tracer->records)
        return false;
    tracer->join = queue_join_new(jvm, tracer->heap, tracer->probes, tracer->tables, names);
    tracer->watch = finalizer_watch_new(jvm, tracer->heap, tracer->probes, tracer->tables, names);
    return vm_check(jvm->vm, error);
}

struct tracer *tracer_attach(pid_t pid, const struct tracer_options *options, struct ledger *ledger,
                             GError **error)
{
    struct tracer *tracer = g_new0(struct tracer, 1);

    tracer->ledger = ledger;
    tracer->jvm = jvm_open(pid, error);
    if (tracer->jvm && load_probes(tracer, options, error) && build_readers(tracer, options, error) &&
        probes_attach(tracer->probes, tracer->jvm, error) && process_is_alive(tracer->jvm->process)) {
        tracer->probes->state->capturing = true;
        return tracer;
    }
    if (tracer->jvm && !process_is_alive(tracer->jvm->process)) {
        g_clear_error(error);
        fail(error, "it ended while we were attaching. Start it again, and give its new pid.");
    }
    tracer_free(tracer);
    return NULL;
}

void tracer_free(struct tracer *tracer)
{
    if (!tracer)
        return;
    finalizer_watch_free(tracer->watch);
    queue_join_free(tracer->join);
    records_free(tracer->records);
    stacks_free(tracer->stacks);
    namer_free(tracer->namer);
    tables_free(tracer->tables);
    thread_names_free(tracer->threads);
    probes_free(tracer->probes);
    heap_free(tracer->heap);
    jvm_free(tracer->jvm);
    g_free(tracer);
}
