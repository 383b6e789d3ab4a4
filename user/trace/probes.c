#include "trace/probes.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "target/kernel.h"
#include "target/uprobe_link.h"
#include "trace/links.h"

/* The kernel allocates a hash table's buckets at once, so there is room for fewer handles than objects. */
enum {
    OBJECTS_PER_HANDLE = 24,
    FEWEST_HANDLES = 1024,
};

static void choose_programs(struct bpf_object *object, const struct plan *plan)
{
    bool uses_uprobe_links = uprobe_links_work();
    struct bpf_program *program;

    bpf_object__for_each_program(program, object)
    {
        bpf_program__set_autoload(program, false);
        if (uses_uprobe_links)
            bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)UPROBE_LINK_ATTACH_TYPE);
    }
    for (guint i = 0; i < plan->probes->len; i++)
        bpf_program__set_autoload(bpf_object__find_program_by_name(
                                      object, g_array_index(plan->probes, struct planned_probe, i).program),
                                  true);
}

bool probes_refused(GError **error, const char *what)
{
    return fail(
        error,
        "the kernel refused to %s (%s). Run again with JLEAKBPF_DEBUG=1 to see why, and report it to us.",
        what, g_strerror(errno));
}

static struct bpf_map *map_of(const struct probes *probes, const char *name)
{
    return bpf_object__find_map_by_name(*probes->object.skeleton->obj, name);
}

static void size_maps(const struct probes *probes, const struct settings *settings)
{
    bpf_map__set_max_entries(map_of(probes, "ring"), settings->ring_bytes);
    bpf_map__set_max_entries(map_of(probes, "stack_ring"), settings->stack_ring_bytes);
    bpf_map__set_max_entries(map_of(probes, "alarms"), getpagesize());
    bpf_map__set_max_entries(map_of(probes, "stack_slots"), settings->stack_slots);
    bpf_map__set_max_entries(map_of(probes, "chunks"),
                             chunk_key(0, settings->max_objects / CHUNK_ENTRIES + 2));
    bpf_map__set_max_entries(map_of(probes, "region_notes"), MAX(settings->following.region_count, 1));
    if (settings->traces_allocations || settings->traces_constructors)
        bpf_map__set_max_entries(map_of(probes, "passed_over"), PASSED_OVER_LIMIT);
    bpf_map__set_max_entries(map_of(probes, "handles"),
                             MAX(settings->max_objects / OBJECTS_PER_HANDLE, FEWEST_HANDLES));
}

static bool load(struct probes *probes, const struct plan *plan, GError **error)
{
    probes->object = plan->open_object(probes->settings, plan->layout);
    if (!probes->object.skeleton)
        return probes_refused(error, "open the probes");
    size_maps(probes, probes->settings);
    choose_programs(*probes->object.skeleton->obj, plan);
    return bpf_object__load_skeleton(probes->object.skeleton) == 0 ||
           probes_refused(error, "load the probes");
}

static int descriptor_of(const struct probes *probes, const char *map)
{
    return probes_are_loaded(probes) && map_of(probes, map) ? bpf_map__fd(map_of(probes, map)) : -1;
}

static void set_up(struct probes *probes)
{
    probes->state = probes->object.state ?: g_new0(struct state, 1);
    probes->state->budget.pause_room = probes->state->budget.cpu_room = probes->state->budget.room =
        probes->settings->max_objects;
    probes->state->budget.samples_per_s = MOST_SAMPLES_PER_S;
    probes->passed_over_fd = descriptor_of(probes, "passed_over");
    probes->handles_fd = descriptor_of(probes, "handles");
    probes->ring_fd = descriptor_of(probes, "ring");
    probes->stack_ring_fd = descriptor_of(probes, "stack_ring");
    probes->alarms_fd = descriptor_of(probes, "alarms");
    probes->chunks_fd = descriptor_of(probes, "chunks");
    probes->stack_slots_fd = descriptor_of(probes, "stack_slots");
}

struct probes *probes_load(const struct plan *plan, const struct settings *settings, GError **error)
{
    struct probes *probes = g_new0(struct probes, 1);

    kernel_quieten_libbpf();
    probes->settings = g_memdup2(settings, sizeof(*settings));
    probes->libraries = g_ptr_array_ref(plan->libraries);
    for (enum crew crew = 0; crew < CREWS; crew++)
        probes->crews[crew] = (struct crew_probes){g_array_new(FALSE, FALSE, sizeof(struct planned_probe)),
                                                   .links = g_ptr_array_new()};
    for (guint i = 0; i < plan->probes->len; i++) {
        const struct planned_probe *probe = &g_array_index(plan->probes, struct planned_probe, i);

        g_array_append_vals(probes->crews[probe->cookie.crew].plan, probe, 1);
    }
    if (plan->probes->len && !load(probes, plan, error)) {
        probes_free(probes);
        return NULL;
    }
    set_up(probes);
    return probes;
}

bool probes_has_crew(const struct probes *probes, enum crew crew)
{
    return probes->crews[crew].plan->len;
}

bool probes_put_on(struct probes *probes, enum crew crew, pid_t pid)
{
    return links_open(probes->crews[crew].links, *probes->object.skeleton->obj, probes->crews[crew].plan,
                      pid);
}

static gpointer remove_links(gpointer context)
{
    struct crew_probes *crew = context;

    crew->removal_s = links_close(crew->links);
    g_atomic_int_set(&crew->is_removed, true);
    return NULL;
}

void probes_take_off(struct probes *probes, enum crew crew)
{
    probes->crews[crew].is_removed = false;
    probes->crews[crew].remover = g_thread_new("detach", remove_links, &probes->crews[crew]);
}

bool probes_are_off(struct probes *probes, enum crew crew, double *cpu_s)
{
    struct crew_probes *removed = &probes->crews[crew];

    *cpu_s = 0;
    if (removed->remover && g_atomic_int_get(&removed->is_removed)) {
        g_thread_join(g_steal_pointer(&removed->remover));
        *cpu_s = removed->removal_s;
    }
    return !removed->remover;
}

double probes_program_time_s(const struct probes *probes)
{
    return in_seconds(program_time_ns(probes->state->program_clock, now_ns()));
}

/* The sources go first, as they may be hot and nobody is left to rest them. */
void probes_free(struct probes *probes)
{
    g_autoptr(GPtrArray) links = g_ptr_array_new();

    if (!probes)
        return;
    for (struct crew_probes *crew = probes->crews + CREWS; crew-- > probes->crews;) {
        if (!crew->remover)
            g_ptr_array_extend_and_steal(links, g_steal_pointer(&crew->links));
    }
    links_close(links);
    for (struct crew_probes *crew = probes->crews; crew < probes->crews + CREWS; crew++) {
        if (crew->remover) {
            g_thread_join(crew->remover);
            g_ptr_array_unref(crew->links);
        }
        g_array_unref(crew->plan);
    }
    g_ptr_array_unref(probes->libraries);
    if (probes_are_loaded(probes))
        bpf_object__destroy_skeleton(probes->object.skeleton);
    else
        g_free((void *)probes->state);
    free(probes->object.owner);
    g_free(probes->settings);
    g_free(probes);
}
