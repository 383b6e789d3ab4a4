#include "base/clock.h"
#include "hotspot/gc/collector.h"
#include "hotspot/layout.h"
#include "target/kernel.h"
#include "trace/hooks.h"
#include "trace/native_hooks.h"
#include "trace/parts.h"

enum {
    RING_BYTES = 1 << 20,
    BUSY_RING_BYTES = 16 << 20, /* with a record for every object */
};

/* The DTrace probes slow every allocation or call, so they are used only for chosen classes. */
static void choose_sources(const struct jvm *jvm, const struct tracer_options *options,
                           struct settings *settings)
{
    bool may_use_usdt = options->chosen_classes && library_has_usdt(jvm->libjvm);

    settings->traces_allocations = may_use_usdt && vm_flag(jvm->vm, "DTraceAllocProbes", sizeof(bool));
    settings->traces_constructors = may_use_usdt && vm_flag(jvm->vm, "DTraceMethodProbes", sizeof(bool));
    settings->samples = !settings->traces_allocations && hook_exists(jvm, "on_new_buffer");
    settings->report_births = options->on_birth;
    settings->ring_bytes =
        settings->report_births || settings->traces_constructors ? BUSY_RING_BYTES : RING_BYTES;
}

static struct sampling describe_sampling(const struct jvm *jvm, const struct settings *settings)
{
    bool has_buffers = vm_flag(jvm->vm, "UseTLAB", sizeof(bool));
    bool runs_c1 =
        vm_flag(jvm->vm, "TieredCompilation", sizeof(bool)) && vm_flag(jvm->vm, "UseCompiler", sizeof(bool));

    return (struct sampling){
        .state = settings->samples              ? SAMPLING_ON
                 : settings->traces_allocations ? SAMPLING_REPLACED
                                                : SAMPLING_UNAVAILABLE,
        .refills_unseen = has_buffers && runs_c1 && settings->gc.collector != COLLECTOR_G1 &&
                          jvm->release == OLDEST_RELEASE && vm_flag(jvm->vm, "FastTLABRefill", sizeof(bool)),
        .has_no_buffers = !has_buffers,
    };
}

static struct jvm_identity identify(const struct jvm *jvm, const struct settings *settings,
                                    const struct collector_facts *collector)
{
    return (struct jvm_identity){
        .pid = process_pid(jvm->process),
        .java_version = jvm->version,
        .collector = collector->name,
        .unfollowed_because = *collector->unfollowed_because ? collector->unfollowed_because : NULL,
        .heap_max_bytes = vm_flag(jvm->vm, "MaxHeapSize", WORD),
        .traces_allocations = settings->traces_allocations,
        .traces_constructors = settings->traces_constructors,
    };
}

static void plan_native_source(struct tracer *tracer, struct plan *plan, struct jvm_identity *identity)
{
    for (enum handle_space space = 0; space < HANDLE_SPACES; space++) {
        g_autoptr(GError) error = NULL;

        if (!native_hooks_plan(tracer->jvm, space, plan, &error))
            identity->untraced_because[resource_of(space)] =
                names_string(ledger_names(tracer->ledger), error->message);
    }
}

static bool load_probes(struct tracer *tracer, const struct tracer_options *options, struct plan *plan,
                        GError **error)
{
    struct jvm *jvm = tracer->jvm;
    struct settings settings = {.max_objects = options->max_objects, .native_frames = options->full_frames};

    struct collector_facts collector;
    struct jvm_identity identity;
    const char *missing;

    if (!library_has_symtab(jvm->libjvm))
        return fail(error, "its libjvm.so is stripped of the symbols that our probes need. "
                           "Run it on a build that keeps them, such as Debian's or conda-forge's.");
    if (!kernel_check(error))
        return false;
    collector = collector_read(jvm);
    missing = hooks_missing_for_collector(jvm, &collector.layout);
    if (missing)
        collector_give_up(jvm, &collector, missing);
    settings.gc = collector.layout;
    layout_read_finalizer_flag(jvm);
    settings.code = jvm->code;
    settings.objects = jvm->objects;
    settings.threads = jvm->threads;
    settings.continuations = jvm->continuations;
    settings.finalizer_klass = finalizer_layout_read(jvm).klass;
    choose_sources(jvm, options, &settings);
    tracer->sampling = describe_sampling(jvm, &settings);
    identity = identify(jvm, &settings, &collector);
    hooks_plan(jvm, &settings, plan);
    plan_native_source(tracer, plan, &identity);
    ledger_identify(tracer->ledger, identity);
    if (!vm_check(jvm->vm, error))
        return false;
    tracer->probes = probes_load(plan, &settings, error);
    return tracer->probes;
}

static bool build_readers(struct tracer *tracer, const struct tracer_options *options, GError **error)
{
    struct names *names = ledger_names(tracer->ledger);
    struct jvm *jvm = tracer->jvm;

    tracer->heap = heap_new(jvm);
    tracer->threads = thread_names_new(tracer->probes);
    tracer->handles = handles_new(tracer->probes);
    tracer->constructions = constructions_new(jvm, names);
    tracer->tables = tables_new(tracer->probes, options->max_objects, error);
    if (tracer->tables)
        tracer->namer = namer_new(jvm, tracer->probes, names, options, error);
    if (tracer->namer)
        tracer->stacks = stacks_new(tracer->probes, tracer->namer, tracer->ledger, error);
    if (tracer->stacks)
        tracer->records = records_new(tracer->probes, tracer->stacks, tracer->threads, tracer->constructions,
                                      options, error);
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
    __attribute__((cleanup(plan_clear))) struct plan plan = plan_new();

    tracer->ledger = ledger;
    tracer->jvm = jvm_open(pid, error);
    if (tracer->jvm && load_probes(tracer, options, &plan, error) && build_readers(tracer, options, error) &&
        probes_attach(tracer->probes, &plan, pid, error) && process_is_alive(tracer->jvm->process)) {
        tracer->start_s = now_s();
        tracer->probes->state->start_ns = (uint64_t)(tracer->start_s * 1e9);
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
    handles_free(tracer->handles);
    constructions_free(tracer->constructions);
    stacks_free(tracer->stacks);
    namer_free(tracer->namer);
    tables_free(tracer->tables);
    thread_names_free(tracer->threads);
    probes_free(tracer->probes);
    heap_free(tracer->heap);
    jvm_free(tracer->jvm);
    g_free(tracer);
}
