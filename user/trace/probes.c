#include "trace/probes.h"

#include <errno.h>

#include "base/clock.h"
#include "target/uprobe_link.h"
#include "trace/links.h"

#include "jleakbpf.skel.h"

/* The kernel allocates a hash table's buckets at once, so there is room for fewer handles than objects. */
enum {
    OBJECTS_PER_HANDLE = 24,
    FEWEST_HANDLES = 1024,
};

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
    G_GNUC_PRINTF(2, 0);
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && g_getenv("JLEAKBPF_DEBUG") ? vfprintf(stderr, format, arguments) : 0;
}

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

static bool refused(GError **error, const char *what)
{
    return fail(
        error,
        "the kernel refused to %s (%s). Run again with JLEAKBPF_DEBUG=1 to see why, and report it to us.",
        what, g_strerror(errno));
}

static bool load(struct probes *probes, const struct plan *plan, const struct settings *settings,
                 GError **error)
{
    struct jleakbpf_bpf *skeleton = probes->skeleton = jleakbpf_bpf__open();

    if (!skeleton)
        return refused(error, "open the probes");
    memcpy((void *)&skeleton->rodata->settings, settings, sizeof(*settings));
    bpf_map__set_max_entries(skeleton->maps.ring, settings->ring_bytes);
    bpf_map__set_max_entries(skeleton->maps.stack_ring, settings->stack_ring_bytes);
    bpf_map__set_max_entries(skeleton->maps.stack_slots, settings->stack_slots);
    bpf_map__set_max_entries(skeleton->maps.chunks, chunk_key(0, settings->max_objects / CHUNK_ENTRIES + 2));
    bpf_map__set_max_entries(skeleton->maps.region_notes, MAX(settings->gc.region_count, 1));
    if (settings->traces_allocations || settings->traces_constructors)
        bpf_map__set_max_entries(skeleton->maps.passed_over, PASSED_OVER_LIMIT);
    bpf_map__set_max_entries(skeleton->maps.handles,
                             MAX(settings->max_objects / OBJECTS_PER_HANDLE, FEWEST_HANDLES));
    choose_programs(skeleton->obj, plan);
    if (jleakbpf_bpf__load(skeleton) != 0)
        return refused(error, "load the probes");
    probes->state = &skeleton->bss->state;
    probes->state->guard.affordable = probes->state->guard.room = settings->max_objects;
    probes->state->guard.samples_per_s = MOST_SAMPLES_PER_S;
    probes->settings = (const struct settings *)&skeleton->rodata->settings;
    probes->passed_over_fd = bpf_map__fd(skeleton->maps.passed_over);
    probes->handles_fd = bpf_map__fd(skeleton->maps.handles);
    probes->ring_fd = bpf_map__fd(skeleton->maps.ring);
    probes->stack_ring_fd = bpf_map__fd(skeleton->maps.stack_ring);
    probes->chunks_fd = bpf_map__fd(skeleton->maps.chunks);
    probes->stack_slots_fd = bpf_map__fd(skeleton->maps.stack_slots);
    return true;
}

struct probes *probes_load(const struct plan *plan, const struct settings *settings, GError **error)
{
    struct probes *probes = g_new0(struct probes, 1);
    static gsize is_set_up;

    if (g_once_init_enter(&is_set_up)) {
        libbpf_set_print(print_libbpf);
        g_once_init_leave(&is_set_up, true);
    }
    probes->links = g_ptr_array_new();
    for (int i = 0; i < SAMPLING_PROBES; i++)
        probes->sampling[i] = (struct sampling_probe){g_array_new(FALSE, FALSE, sizeof(struct planned_probe)),
                                                      g_ptr_array_new()};
    if (load(probes, plan, settings, error))
        return probes;
    probes_free(probes);
    return NULL;
}

bool probes_attach(struct probes *probes, const struct plan *plan, pid_t pid, GError **error)
{
    g_autoptr(GArray) lasting = g_array_new(FALSE, FALSE, sizeof(struct planned_probe));

    for (guint i = 0; i < plan->probes->len; i++) {
        const struct planned_probe *probe = &g_array_index(plan->probes, struct planned_probe, i);
        bool samples = g_str_equal(probe->program, SAMPLING_PROGRAM);

        g_array_append_vals(samples ? probes->sampling[probe->cookie].plan : lasting, probe, 1);
    }
    return (links_open(probes->links, probes->skeleton->obj, lasting, pid) &&
            probes_resume_sampling(probes, pid)) ||
           refused(error, "attach a probe");
}

void probes_rest_sampling(struct probes *probes, enum sample_cookie which)
{
    links_close(probes->sampling[which].links);
}

bool probes_resume_sampling(struct probes *probes, pid_t pid)
{
    for (struct sampling_probe *probe = probes->sampling; probe < probes->sampling + SAMPLING_PROBES;
         probe++) {
        if (!probe->links->len && !links_open(probe->links, probes->skeleton->obj, probe->plan, pid))
            return false;
    }
    return true;
}

double probes_program_time_s(const struct probes *probes)
{
    return (double)program_time_ns(probes->state->program_clock, (uint64_t)(now_s() * 1e9)) / 1e9;
}

void probes_free(struct probes *probes)
{
    if (!probes)
        return;
    for (int i = 0; i < SAMPLING_PROBES; i++) {
        g_ptr_array_extend_and_steal(probes->links, probes->sampling[i].links);
        g_array_unref(probes->sampling[i].plan);
    }
    links_close(probes->links);
    g_ptr_array_unref(probes->links);
    jleakbpf_bpf__destroy(probes->skeleton);
    g_free(probes);
}
