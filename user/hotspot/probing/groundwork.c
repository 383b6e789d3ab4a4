#include "trace/groundwork.h"

#include "base/clock.h"
#include "hotspot/finalizers.h"
#include "hotspot/gc/collector.h"
#include "hotspot/layout.h"
#include "hotspot/probing/hooks.h"
#include "hotspot/probing/object.h"
#include "target/debug_symbols.h"
#include "target/placement.h"
#include "trace/handles.h"

enum {
    RING_BYTES = 1 << 20,
    BUSY_RING_BYTES = 16 << 20, /* with a record for every object */
    STACK_RING_BYTES = 4 << 20, /* about 5,000 new stacks */
    STACK_SLOTS = 1 << 16,
    FRUGAL_RING_DIVISOR = 8,
    FRUGAL_STACK_SLOTS = 1 << 14,
};

/* The DTrace probes slow every allocation or call, so they are used only for chosen classes. */
static void choose_sources(const struct jvm *jvm, const struct tracer_options *options, bool has_hooks,
                           struct settings *settings)
{
    uint32_t divisor = options->is_frugal ? FRUGAL_RING_DIVISOR : 1;
    bool may_use_usdt = options->chosen_classes && has_hooks && library_has_usdt(jvm->libjvm);

    settings->traces_allocations = may_use_usdt && vm_flag(jvm->vm, "DTraceAllocProbes", sizeof(bool));
    settings->traces_constructors = may_use_usdt && vm_flag(jvm->vm, "DTraceMethodProbes", sizeof(bool));
    settings->samples =
        has_hooks && !settings->traces_allocations && jvm->threads.buffer_top && hooks_can_sample(jvm);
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

static struct sampling describe_sampling(const struct jvm *jvm, const struct settings *settings,
                                         const struct gc_layout *gc)
{
    bool has_buffers = vm_flag(jvm->vm, "UseTLAB", sizeof(bool));
    bool runs_c1 =
        vm_flag(jvm->vm, "TieredCompilation", sizeof(bool)) && vm_flag(jvm->vm, "UseCompiler", sizeof(bool));

    return (struct sampling){
        .state = settings->samples              ? SAMPLING_ON
                 : settings->traces_allocations ? SAMPLING_REPLACED
                                                : SAMPLING_UNAVAILABLE,
        .refills_unseen = has_buffers && runs_c1 && gc->collector != COLLECTOR_G1 &&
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

static struct following describe_following(const struct jvm *jvm, const struct gc_layout *gc)
{
    return (struct following){
        .heap_low = gc->heap_low,
        .offset_mask = jvm->objects.barrier == BARRIER_COLOUR ? jvm->objects.colours.offset_mask : 0,
        .region_count = gc->region_count,
        .region_shift = gc->region_shift,
        .is_on = gc->collector != COLLECTOR_UNFOLLOWED,
        .is_generational = gc->is_generational,
        .is_concurrent = jvm->objects.barrier != BARRIER_NONE,
        .chooses_regions = gc->collector == COLLECTOR_G1,
        .keeps_tables_apart = gc->collector == COLLECTOR_Z,
    };
}

static void plan_probes(struct groundwork *groundwork, const struct gc_layout *gc, bool has_hooks,
                        struct names *names)
{
    struct jvm *jvm = groundwork->jvm;
    struct hotspot_layout layout = {jvm->code,          jvm->objects, jvm->threads,
                                    jvm->continuations, *gc,          finalizer_layout_read(jvm).klass};
    struct native_target target = {jvm->process, jvm->libjvm, has_hooks ? HOTSPOT_NATIVE_HOOKS : NULL,
                                   groundwork->settings.native_frames};

    groundwork->plan.open_object = hotspot_object_open;
    groundwork->plan.layout = g_memdup2(&layout, sizeof(layout));
    if (has_hooks)
        hooks_plan(jvm, &(struct hook_terms){&groundwork->settings, gc}, &groundwork->plan);
    for (enum handle_space space = 0; space < HANDLE_SPACES; space++) {
        g_autoptr(GError) error = NULL;

        if (!native_hooks_plan(&target, space, &groundwork->plan, &error))
            groundwork->identity.untraced_because[resource_of(space)] = names_string(names, error->message);
    }
}

/* `obstacle` keeps any collector from being followed. */
static struct collector_facts read_collector(struct jvm *jvm, const char *obstacle)
{
    struct collector_facts collector = collector_read(jvm);
    g_autofree char *missing = NULL;

    if (!obstacle) {
        layout_read_finalizer_flag(jvm);
        missing = vm_take_missing(jvm->vm) ?: g_strdup(hooks_missing_for_collector(jvm, &collector.layout));
    }
    if (obstacle || missing)
        collector_give_up(jvm, &collector, missing ?: "");
    if (obstacle)
        g_strlcpy(collector.unfollowed_because, obstacle, sizeof(collector.unfollowed_because));
    return collector;
}

static void describe_obstacles(const struct jvm *jvm, const GError *refusal, struct names *names,
                               struct jvm_identity *identity)
{
    g_autofree char *advice = refusal || library_has_symtab(jvm->libjvm)
                                  ? NULL
                                  : debug_symbols_advice(jvm->process, jvm->libjvm, jvm->release);

    identity->symbols_wanted = names_string(names, advice);
    identity->no_probes_because = refusal ? names_string(names, refusal->message) : NULL;
    for (enum resource resource = FIRST_RESOURCE; refusal && resource < RESOURCE_COUNT; resource++)
        identity->untraced_because[resource] = identity->unfollowed_because;
}

bool groundwork_lay(pid_t pid, const struct tracer_options *options, const GError *refusal,
                    struct names *names, struct groundwork *groundwork, GError **error)
{
    struct jvm *jvm =
        refusal ? jvm_open_without_symbols(pid, error) : jvm_open(pid, options->symbols_path, error);
    struct settings *settings = &groundwork->settings;
    struct collector_facts collector;
    const char *obstacle;

    *groundwork = (struct groundwork){jvm, .plan = plan_new()};
    if (!jvm)
        return false;
    obstacle = refusal                           ? "no probe could be loaded"
               : library_has_symtab(jvm->libjvm) ? NULL
                                                 : "libjvm.so has no symbols";
    collector = read_collector(jvm, obstacle);
    *settings = (struct settings){
        .following = describe_following(jvm, &collector.layout),
        .max_pause_ns = in_ns(choose_max_pause_s(options)),
        .max_pause_scales = !options->max_pause_s,
        .max_objects = options->max_objects,
        .native_frames = options->full_frames,
    };
    choose_sources(jvm, options, !obstacle, settings);
    groundwork->cpu_share = choose_cpu_share(options, settings);
    settings->cpu_percent = (uint32_t)(100 * groundwork->cpu_share);
    groundwork->sampling = describe_sampling(jvm, settings, &collector.layout);
    groundwork->identity = identify(jvm, settings, &collector, names);
    groundwork->identity.placement = placement_of(pid, names);
    groundwork->identity.is_surveyed = options->surveys != SURVEYS_OFF;
    groundwork->identity.is_started = options->is_started;
    describe_obstacles(jvm, refusal, names, &groundwork->identity);
    if (!refusal)
        plan_probes(groundwork, &collector.layout, !obstacle, names);
    return vm_check(jvm->vm, error);
}

void groundwork_clear(struct groundwork *groundwork)
{
    plan_clear(&groundwork->plan);
    g_clear_pointer(&groundwork->jvm, jvm_free);
}
