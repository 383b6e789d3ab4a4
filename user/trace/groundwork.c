#include "trace/groundwork.h"

#include "base/clock.h"
#include "hotspot/finalizers.h"
#include "hotspot/gc/collector.h"
#include "hotspot/layout.h"
#include "target/debug_symbols.h"
#include "target/placement.h"
#include "trace/handles.h"
#include "trace/hooks.h"
#include "trace/native_hooks.h"

enum {
    RING_BYTES = 1 << 20,
    BUSY_RING_BYTES = 16 << 20, /* with a record for every object */
    STACK_RING_BYTES = 4 << 20, /* about 5,000 new stacks */
    STACK_SLOTS = 1 << 16,
    FRUGAL_RING_DIVISOR = 8,
    FRUGAL_STACK_SLOTS = 1 << 14,
};

/* The DTrace probes slow every allocation or call, so they are used only for chosen classes. */
static void choose_sources(const struct jvm *jvm, const struct tracer_options *options,
                           struct settings *settings)
{
    uint32_t divisor = options->is_frugal ? FRUGAL_RING_DIVISOR : 1;
    bool may_use_usdt =
        options->chosen_classes && library_has_usdt(jvm->libjvm) && library_has_symtab(jvm->libjvm);

    settings->traces_allocations = may_use_usdt && vm_flag(jvm->vm, "DTraceAllocProbes", sizeof(bool));
    settings->traces_constructors = may_use_usdt && vm_flag(jvm->vm, "DTraceMethodProbes", sizeof(bool));
    settings->samples = !settings->traces_allocations && hook_exists(jvm, SAMPLING_PROGRAM);
    settings->report_births = options->on_birth;
    settings->ring_bytes =
        (settings->report_births || settings->traces_constructors ? BUSY_RING_BYTES : RING_BYTES) / divisor;
    settings->stack_ring_bytes = STACK_RING_BYTES / divisor;
    settings->stack_slots = options->is_frugal ? FRUGAL_STACK_SLOTS : STACK_SLOTS;
}

/* To ask for the DTrace probes is to ask for exactness. Constructor calls are matched to every allocation, so
 * with those none can be passed over at all. */
static double choose_cpu_share(const struct tracer_options *options, const struct settings *settings)
{
    if (settings->traces_constructors)
        return 1;
    return options->max_cpu_share ?: settings->traces_allocations ? 1 : MAX_CPU_PERCENT_DEFAULT / 100.0;
}

static double choose_max_pause_s(const struct tracer_options *options)
{
    return options->max_pause_s
               ?: options->max_cpu_share == 1 ? MAX_PAUSE_LIMIT_S
                                              : MAX_PAUSE_MS_DEFAULT / 1e3;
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
                                    const struct collector_facts *collector, struct names *names)
{
    return (struct jvm_identity){
        .pid = process_pid(jvm->process),
        .main_class = names_string(names, jvm->main_class),
        .java_version = names_string(names, jvm->version),
        .collector = collector->name,
        .unfollowed_because =
            *collector->unfollowed_because ? names_string(names, collector->unfollowed_because) : NULL,
        .heap_max_bytes = vm_flag(jvm->vm, "MaxHeapSize", WORD),
        .traces_allocations = settings->traces_allocations,
        .traces_constructors = settings->traces_constructors,
    };
}

static void plan_probes(struct groundwork *groundwork, struct names *names)
{
    hooks_plan(groundwork->jvm, &groundwork->settings, &groundwork->plan);
    for (enum handle_space space = 0; space < HANDLE_SPACES; space++) {
        g_autoptr(GError) error = NULL;

        if (!native_hooks_plan(groundwork->jvm, space, groundwork->settings.native_frames, &groundwork->plan,
                               &error))
            groundwork->identity.untraced_because[resource_of(space)] = names_string(names, error->message);
    }
}

static struct collector_facts read_collector(struct jvm *jvm)
{
    struct collector_facts collector = collector_read(jvm);
    const char *missing =
        library_has_symtab(jvm->libjvm) ? hooks_missing_for_collector(jvm, &collector.layout) : "any symbol";

    if (missing)
        collector_give_up(jvm, &collector, missing);
    return collector;
}

bool groundwork_lay(pid_t pid, const struct tracer_options *options, struct names *names,
                    struct groundwork *groundwork, GError **error)
{
    struct jvm *jvm = jvm_open(pid, options->symbols_path, error);
    struct settings *settings = &groundwork->settings;
    struct collector_facts collector;
    g_autofree char *advice = NULL;

    *groundwork = (struct groundwork){jvm, .plan = plan_new()};
    if (!jvm)
        return false;
    collector = read_collector(jvm);
    if (library_has_symtab(jvm->libjvm))
        layout_read_finalizer_flag(jvm);
    else
        advice = debug_symbols_advice(jvm->process, jvm->libjvm, jvm->release);
    *settings = (struct settings){
        .code = jvm->code,
        .objects = jvm->objects,
        .threads = jvm->threads,
        .continuations = jvm->continuations,
        .gc = collector.layout,
        .finalizer_klass = finalizer_layout_read(jvm).klass,
        .max_pause_ns = in_ns(choose_max_pause_s(options)),
        .max_pause_scales = !options->max_pause_s,
        .max_objects = options->max_objects,
        .native_frames = options->full_frames,
    };
    choose_sources(jvm, options, settings);
    groundwork->cpu_share = choose_cpu_share(options, settings);
    settings->cpu_percent = (uint32_t)(100 * groundwork->cpu_share);
    groundwork->sampling = describe_sampling(jvm, settings);
    groundwork->identity = identify(jvm, settings, &collector, names);
    groundwork->identity.placement = placement_of(pid, names);
    groundwork->identity.is_surveyed = options->surveys != SURVEYS_OFF;
    groundwork->identity.is_started = options->is_started;
    groundwork->identity.symbols_wanted = names_string(names, advice);
    if (!advice)
        plan_probes(groundwork, names);
    return vm_check(jvm->vm, error);
}

void groundwork_clear(struct groundwork *groundwork)
{
    plan_clear(&groundwork->plan);
    g_clear_pointer(&groundwork->jvm, jvm_free);
}
