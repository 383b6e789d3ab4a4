#include "trace/probes.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "target/uprobe_link.h"

#include "jleakbpf.skel.h"

/* The kernel allocates a hash table's buckets at once, so there is room for fewer handles than objects. */
enum {
    OBJECTS_PER_HANDLE = 24,
    FEWEST_HANDLES = 1024,
};

/* Either kind of link. */
struct attachment {
    struct bpf_link *perf_link;
    int link_fd;
};

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
    G_GNUC_PRINTF(2, 0);
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && g_getenv("JLEAKBPF_DEBUG") ? vfprintf(stderr, format, arguments) : 0;
}

static void choose_programs(struct bpf_object *object, const struct plan *plan, bool uses_uprobe_links)
{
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
    choose_programs(skeleton->obj, plan, probes->uses_uprobe_links);
    if (jleakbpf_bpf__load(skeleton) != 0)
        return refused(error, "load the probes");
    probes->state = &skeleton->bss->state;
    probes->state->guard.affordable = probes->state->guard.room = settings->max_objects;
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
    probes->links = g_ptr_array_new_with_free_func(g_free);
    probes->uses_uprobe_links = uprobe_links_work();
    if (load(probes, plan, settings, error))
        return probes;
    probes_free(probes);
    return NULL;
}

/* Attaches the probe at *next, and as many of those after it as can share its link. */
static bool attach_next(struct probes *probes, const struct plan *plan, pid_t pid, guint *next)
{
    const struct planned_probe *all = (struct planned_probe *)plan->probes->data, *first = &all[(*next)++];
    struct bpf_program *program = bpf_object__find_program_by_name(probes->skeleton->obj, first->program);
    const char *path = library_probe_path(first->library);
    struct attachment attachment = {.link_fd = -1};

    if (probes->uses_uprobe_links) {
        g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));

        g_array_append_val(offsets, first->file_offset);
        while (*next < plan->probes->len && all[*next].library == first->library &&
               g_str_equal(all[*next].program, first->program))
            g_array_append_vals(offsets, &all[(*next)++].file_offset, 1);
        attachment.link_fd =
            uprobe_link_open(bpf_program__fd(program), pid, path, (uint64_t *)offsets->data, offsets->len);
    } else {
        attachment.perf_link = bpf_program__attach_uprobe(program, false, pid, path, first->file_offset);
    }
    if (attachment.link_fd < 0 && !attachment.perf_link)
        return false;
    g_ptr_array_add(probes->links, g_memdup2(&attachment, sizeof(attachment)));
    return true;
}

bool probes_attach(struct probes *probes, const struct plan *plan, pid_t pid, GError **error)
{
    for (guint next = 0; next < plan->probes->len;) {
        if (!attach_next(probes, plan, pid, &next))
            return refused(error, "attach a probe");
    }
    return true;
}

double probes_program_time_s(const struct probes *probes)
{
    return (double)program_time_ns(probes->state->program_clock, (uint64_t)(now_s() * 1e9)) / 1e9;
}

static gpointer detach(gpointer data)
{
    const struct attachment *attachment = data;

    if (attachment->perf_link)
        bpf_link__destroy(attachment->perf_link);
    else
        close(attachment->link_fd);
    return NULL;
}

void probes_free(struct probes *probes)
{
    g_autoptr(GPtrArray) threads = NULL;

    if (!probes)
        return;
    /* Each removal waits for several grace periods of the kernel, which threads can share. */
    threads = g_ptr_array_new();
    for (guint i = 0; i < probes->links->len; i++)
        g_ptr_array_add(threads, g_thread_new("detach", detach, probes->links->pdata[i]));
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
    g_ptr_array_unref(probes->links);
    jleakbpf_bpf__destroy(probes->skeleton);
    g_free(probes);
}
