#include "trace/groundwork.h"

#include "base/clock.h"
#include "target/mappings.h"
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

static void size_rings(const struct tracer_options *options, struct settings *settings)
{
    uint32_t divisor = options->is_frugal ? FRUGAL_RING_DIVISOR : 1;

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

void groundwork_plan_handles(struct groundwork *groundwork, const struct native_target *target,
                             struct names *names)
{
    for (enum handle_space space = 0; space < HANDLE_SPACES; space++) {
        g_autoptr(GError) error = NULL;

        if (!native_hooks_plan(target, space, &groundwork->plan, &error))
            groundwork->identity.untraced_because[resource_of(space)] = names_string(names, error->message);
    }
}

/* The runtime has told of its collector, and of what it cannot trace. */
static void identify(struct groundwork *groundwork, const struct tracer_options *options,
                     const GError *refusal, struct names *names)
{
    const struct runtime *runtime = groundwork->runtime;
    struct jvm_identity *identity = &groundwork->identity;

    identity->pid = process_pid(runtime->process);
    identity->placement = placement_of(identity->pid, names);
    identity->main_class = names_string(names, runtime->main_class);
    identity->java_version = names_string(names, runtime->version);
    identity->heap_max_bytes = runtime->heap_max_bytes;
    identity->traces_allocations = groundwork->settings.traces_allocations;
    identity->traces_constructors = groundwork->settings.traces_constructors;
    identity->is_surveyed = options->surveys != SURVEYS_OFF;
    identity->is_started = options->is_started;
    identity->no_probes_because = refusal ? names_string(names, refusal->message) : NULL;
    for (enum resource resource = FIRST_RESOURCE; refusal && resource < RESOURCE_COUNT; resource++)
        identity->untraced_because[resource] = identity->unfollowed_because;
}

static void locate_allocator(const struct runtime *runtime, struct settings *settings)
{
    g_autoptr(GArray) code = mappings_find_code(runtime->process, runtime->kind->allocator_library, NULL);

    if (!code || !code->len)
        return;
    settings->allocator_code = g_array_index(code, struct mapping, 0).start;
    settings->allocator_code_bytes =
        g_array_index(code, struct mapping, code->len - 1).end - settings->allocator_code;
}

bool groundwork_lay(pid_t pid, const struct tracer_options *options, const GError *refusal,
                    struct names *names, struct groundwork *groundwork, GError **error)
{
    struct runtime *runtime = runtime_await(pid, error);
    struct settings *settings = &groundwork->settings;
    bool is_planned;

    *groundwork = (struct groundwork){runtime, .plan = plan_new()};
    if (!runtime)
        return false;
    *settings = (struct settings){
        .max_pause_ns = in_ns(choose_max_pause_s(options)),
        .max_pause_scales = !options->max_pause_s,
        .max_objects = options->max_objects,
        .native_frames = options->full_frames,
    };
    is_planned = runtime->kind->plan_probes(runtime, options, refusal, names, groundwork, error);
    size_rings(options, settings);
    locate_allocator(runtime, settings);
    groundwork->cpu_share = choose_cpu_share(options, settings);
    settings->cpu_percent = (uint32_t)(100 * groundwork->cpu_share);
    identify(groundwork, options, refusal, names);
    if (!is_planned)
        process_check_still_runs(runtime->process, error);
    return is_planned;
}

void groundwork_clear(struct groundwork *groundwork)
{
    plan_clear(&groundwork->plan);
    g_clear_pointer(&groundwork->runtime, runtime_free);
}
