/* The kernel tells of every executable mapping on the machine. An event that only our descendants inherited
 * would be lost at a set-user-id program, such as sudo. Without the privilege for that, a timer has us look
 * through our descendants. */
#include "fleet/offspring.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "target/kernel.h"
#include "target/proc_status.h"
#include "target/process.h"
#include "target/process_list.h"

enum {
    RING_PAGES = 16, /* for each CPU */
    MOST_ANCESTORS = 1024,
    MOST_DESCENDANTS = 1 << 16,
    LOOK_INTERVAL_NS = 50 * 1000 * 1000,
};

struct offspring {
    struct finder finder;
    int map_fd;
    struct perf_buffer *rings;
    GArray *pids;      /* that have loaded it, or may have */
    GHashTable *given; /* pid -> struct process, which tells when the pid is free again */
};

struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t address, bytes, offset;
    char path[];
};

static void suspect_every_jvm(struct offspring *offspring)
{
    g_autoptr(GArray) processes = process_list();

    for (guint i = 0; i < processes->len; i++)
        g_array_append_val(offspring->pids, g_array_index(processes, struct listed_process, i).pid);
}

static enum bpf_perf_event_ret note_record(void *context, G_GNUC_UNUSED int cpu,
                                           struct perf_event_header *header)
{
    struct offspring *offspring = context;
    const struct mapping_record *record = (const struct mapping_record *)header;

    if (header->type == PERF_RECORD_MMAP && g_str_has_suffix(record->path, "/libjvm.so"))
        g_array_append_val(offspring->pids, record->pid);
    else if (header->type == PERF_RECORD_LOST)
        suspect_every_jvm(offspring);
    return LIBBPF_PERF_EVENT_CONT;
}

static pid_t parent_of(pid_t pid)
{
    g_autofree char *parent = proc_status_field(pid, pid, "PPid");

    return parent ? (pid_t)g_ascii_strtoll(parent, NULL, 10) : -1;
}

/* An ancestor that ends meanwhile has handed its children on, so the climb begins again. */
static bool is_descendant(pid_t pid)
{
    pid_t at = pid;

    for (int i = 0; i < MOST_ANCESTORS && at > 0; i++) {
        pid_t parent = parent_of(at);

        if (parent == getpid())
            return true;
        at = parent < 0 && at != pid ? pid : parent;
    }
    return false;
}

static gboolean has_ended(G_GNUC_UNUSED gpointer pid, gpointer process, G_GNUC_UNUSED gpointer context)
{
    return !process_is_alive(process);
}

static void consider(struct offspring *offspring, pid_t pid, GPtrArray *found)
{
    struct process *process, *twin;

    if (g_hash_table_contains(offspring->given, GINT_TO_POINTER(pid)) || !is_descendant(pid))
        return;
    process = process_open(pid, NULL);
    twin = process ? process_open(pid, NULL) : NULL;
    /* The pid may have passed to another since the first look. */
    if (twin && process_runs_jvm(pid) && is_descendant(pid) && process_is_alive(process)) {
        g_hash_table_insert(offspring->given, GINT_TO_POINTER(pid), g_steal_pointer(&twin));
        g_ptr_array_add(found, g_steal_pointer(&process));
    }
    process_free(process);
    process_free(twin);
}

static void add_children(GArray *pids, pid_t pid)
{
    g_autoptr(GDir) threads = proc_threads_open(pid);

    for (pid_t tid; (tid = proc_threads_next(threads));) {
        g_autofree char *children = proc_thread_file(pid, tid, "children");
        char *rest = children;

        for (pid_t child; rest && (child = (pid_t)strtol(rest, &rest, 10));)
            g_array_append_val(pids, child);
    }
}

static void suspect_every_descendant(struct offspring *offspring)
{
    uint64_t ticks;

    if (read(offspring->finder.fd, &ticks, sizeof(ticks)) < 0)
        return;
    add_children(offspring->pids, getpid());
    for (guint i = 0; i < MIN(offspring->pids->len, MOST_DESCENDANTS); i++)
        add_children(offspring->pids, g_array_index(offspring->pids, pid_t, i));
}

static GPtrArray *find(struct finder *finder)
{
    struct offspring *offspring = (struct offspring *)finder;
    GPtrArray *found = g_ptr_array_new();

    if (offspring->rings)
        perf_buffer__consume(offspring->rings);
    else
        suspect_every_descendant(offspring);
    if (offspring->pids->len)
        g_hash_table_foreach_remove(offspring->given, has_ended, NULL);
    for (guint i = 0; i < offspring->pids->len; i++)
        consider(offspring, g_array_index(offspring->pids, pid_t, i), found);
    g_array_set_size(offspring->pids, 0);
    return found;
}

static void free_offspring(struct finder *finder)
{
    struct offspring *offspring = (struct offspring *)finder;

    if (!offspring->rings && finder->fd >= 0)
        close(finder->fd);
    perf_buffer__free(offspring->rings);
    if (offspring->map_fd >= 0)
        close(offspring->map_fd);
    g_array_unref(offspring->pids);
    g_hash_table_unref(offspring->given);
    g_free(offspring);
}

static void free_process(gpointer process)
{
    process_free(process);
}

static int start_timer(void)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

    if (timer >= 0)
        timerfd_settime(timer, 0, &(struct itimerspec){{0, LOOK_INTERVAL_NS}, {0, LOOK_INTERVAL_NS}}, NULL);
    return timer;
}

struct finder *offspring_new(GError **error)
{
    struct perf_event_attr mappings = {.type = PERF_TYPE_SOFTWARE,
                                       .size = sizeof(mappings),
                                       .config = PERF_COUNT_SW_DUMMY,
                                       .mmap = true,
                                       .watermark = true,
                                       .wakeup_watermark = 1};
    struct offspring *offspring = g_new(struct offspring, 1);

    *offspring = (struct offspring){
        {find, free_offspring, -1},
        .pids = g_array_new(false, false, sizeof(pid_t)),
        .given = g_hash_table_new_full(NULL, NULL, NULL, free_process),
    };
    kernel_quieten_libbpf();
    offspring->map_fd = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mappings", sizeof(int), sizeof(int),
                                       libbpf_num_possible_cpus(), NULL);
    if (offspring->map_fd >= 0)
        offspring->rings =
            perf_buffer__new_raw(offspring->map_fd, RING_PAGES, &mappings, note_record, offspring, NULL);
    offspring->finder.fd = offspring->rings ? perf_buffer__epoll_fd(offspring->rings) : start_timer();
    if (offspring->finder.fd >= 0)
        return &offspring->finder;
    fail(error, "cannot watch for JVMs that start: %s. Check the limit on open files.", g_strerror(errno));
    free_offspring(&offspring->finder);
    return NULL;
}
