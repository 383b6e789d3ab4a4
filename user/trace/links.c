#include "trace/links.h"

#include <unistd.h>

#include "base/clock.h"
#include "target/uprobe_link.h"
#include "trace/plan.h"

/* Of either kind. */
struct link {
    struct bpf_link *perf_link;
    int fd;
    double closing_s;
};

static bool shares_link(const struct planned_probe *a, const struct planned_probe *b)
{
    return a->library == b->library && g_str_equal(a->program, b->program);
}

/* Takes the probe at *next, and as many of those after it as can share its link. */
static struct link open_next(const struct bpf_object *object, const GArray *planned, pid_t pid, guint *next)
{
    const struct planned_probe *all = (struct planned_probe *)planned->data, *first = &all[*next];
    const struct bpf_program *program = bpf_object__find_program_by_name(object, first->program);
    const char *path = library_probe_path(first->library);
    g_autofree uint64_t *offsets = g_new(uint64_t, planned->len);
    g_autofree uint64_t *cookies = g_new(uint64_t, planned->len);
    uint32_t count = 0;

    if ((int)bpf_program__expected_attach_type(program) != UPROBE_LINK_ATTACH_TYPE) {
        LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = first->cookie.bits);

        ++*next;
        return (struct link){
            bpf_program__attach_uprobe_opts(program, pid, path, first->file_offset, &options), .fd = -1};
    }
    for (; *next < planned->len && shares_link(first, &all[*next]); ++*next, count++) {
        offsets[count] = all[*next].file_offset;
        cookies[count] = all[*next].cookie.bits;
    }
    return (struct link){.fd =
                             uprobe_link_open(bpf_program__fd(program), pid, path, offsets, cookies, count)};
}

bool links_open(GPtrArray *links, const struct bpf_object *object, const GArray *planned, pid_t pid)
{
    for (guint next = 0; next < planned->len;) {
        struct link link = open_next(object, planned, pid, &next);

        if (link.fd < 0 && !link.perf_link)
            return false;
        g_ptr_array_add(links, g_memdup2(&link, sizeof(link)));
    }
    return true;
}

static gpointer close_link(gpointer data)
{
    struct link *link = data;
    double began_s = thread_cpu_s();

    if (link->perf_link)
        bpf_link__destroy(link->perf_link);
    else
        close(link->fd);
    link->closing_s = thread_cpu_s() - began_s;
    return NULL;
}

/* Each removal waits for several grace periods of the kernel, which threads can share. */
double links_close(GPtrArray *links)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    double cpu_s = 0;

    for (guint i = 1; i < links->len; i++)
        g_ptr_array_add(threads, g_thread_new("detach", close_link, links->pdata[i]));
    if (links->len)
        close_link(links->pdata[0]);
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
    for (guint i = 0; i < links->len; i++) {
        cpu_s += ((struct link *)links->pdata[i])->closing_s;
        g_free(links->pdata[i]);
    }
    g_ptr_array_set_size(links, 0);
    return cpu_s;
}
