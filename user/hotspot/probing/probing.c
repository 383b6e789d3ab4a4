#include "hotspot/probing/probing.h"

#include "hotspot/finalizers.h"
#include "hotspot/gc/collector.h"
#include "hotspot/layout.h"
#include "hotspot/probing/hooks.h"
#include "hotspot/probing/object.h"
#include "target/debug_symbols.h"

/* The DTrace probes slow every allocation or call, so they are used only for chosen classes. */
static void choose_sources(const struct jvm *jvm, const struct tracer_options *options, bool has_hooks,
                           struct settings *settings)
{
    bool may_use_usdt = options->chosen_classes && has_hooks && library_has_usdt(jvm->libjvm);

    settings->traces_allocations = may_use_usdt && vm_flag(jvm->vm, "DTraceAllocProbes", sizeof(bool));
    settings->traces_constructors = may_use_usdt && vm_flag(jvm->vm, "DTraceMethodProbes", sizeof(bool));
    settings->samples =
        has_hooks && !settings->traces_allocations && jvm->threads.buffer_top && hooks_can_sample(jvm);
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

static void plan_probes(struct jvm *jvm, struct groundwork *groundwork, const struct gc_layout *gc,
                        bool has_hooks, struct names *names)
{
    struct hotspot_layout layout = {jvm->code,          jvm->objects, jvm->threads,
                                    jvm->continuations, *gc,          finalizer_layout_read(jvm).klass};
    struct native_target target = {jvm->process, jvm->libjvm, jvm->libjvm,
                                   has_hooks ? HOTSPOT_NATIVE_HOOKS : NULL,
                                   groundwork->settings.native_frames};

    groundwork->plan.open_object = hotspot_object_open;
    groundwork->plan.layout = g_memdup2(&layout, sizeof(layout));
    if (has_hooks)
        hooks_plan(jvm, &(struct hook_terms){&groundwork->settings, gc}, &groundwork->plan);
    groundwork_plan_handles(groundwork, &target, names);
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

void probing_plan(struct jvm *jvm, const struct tracer_options *options, const GError *refusal,
                  struct names *names, struct groundwork *groundwork)
{
    const char *obstacle = refusal                           ? NO_PROBES
                           : library_has_symtab(jvm->libjvm) ? NULL
                                                             : "libjvm.so has no symbols";
    struct collector_facts collector = read_collector(jvm, obstacle);
    g_autofree char *advice =
        obstacle && !refusal ? debug_symbols_advice(jvm->process, jvm->libjvm, jvm->release) : NULL;

    groundwork->settings.following = describe_following(jvm, &collector.layout);
    choose_sources(jvm, options, !obstacle, &groundwork->settings);
    groundwork->sampling = describe_sampling(jvm, &groundwork->settings, &collector.layout);
    groundwork->identity.collector = collector.name;
    groundwork->identity.unfollowed_because =
        *collector.unfollowed_because ? names_string(names, collector.unfollowed_because) : NULL;
    groundwork->identity.symbols_wanted = names_string(names, advice);
    if (!refusal)
        plan_probes(jvm, groundwork, &collector.layout, !obstacle, names);
}
