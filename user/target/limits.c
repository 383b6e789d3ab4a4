#include "target/limits.h"

#include <sys/sysinfo.h>
#include <unistd.h>

#include "target/mappings.h"
#include "target/proc_status.h"

#define CGROUPS "/sys/fs/cgroup"

struct controller {
    const char *name, *file, *version_1_file;
};

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return MIN(a ?: b, b ?: a);
}

/* "max" and "unlimited" read as 0. */
static uint64_t number_in(const char *path)
{
    g_autofree char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static uint64_t number_in_own_root(const struct process *process, const char *path)
{
    int fd = process_open_file(process, path, NULL);
    char text[32] = "";

    if (fd < 0)
        return 0;
    if (read(fd, text, sizeof(text) - 1) < 0)
        *text = '\0';
    close(fd);
    return g_ascii_strtoull(text, NULL, 10);
}

/* A cgroup outside our own namespace has a path that leads up. */
static uint64_t least_on_the_way(const char *mount, char *cgroup, const char *file)
{
    uint64_t least = 0;

    for (char *end = cgroup + strlen(cgroup); end && !strstr(cgroup, "/.."); end = strrchr(cgroup, '/')) {
        *end = '\0';

        g_autofree char *path = g_strconcat(mount, cgroup, "/", file, NULL);

        least = lesser(least, number_in(path));
    }
    return least;
}

/* A container sees its own cgroup at the top, which serves where we cannot see it. */
static uint64_t cgroup_limit(const struct process *process, struct controller controller)
{
    g_autofree char *text = proc_thread_file(process_pid(process), process_pid(process), "cgroup");
    g_autofree char *version_1_mount = g_build_filename(CGROUPS, controller.name, NULL);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    uint64_t least = 0;

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        g_auto(GStrv) names = g_strv_length(fields) == 3 ? g_strsplit(fields[1], ",", -1) : NULL;
        bool is_version_1 = names && g_strv_contains((const char *const *)names, controller.name);
        const char *mount = is_version_1 ? version_1_mount : CGROUPS;
        const char *file = is_version_1 ? controller.version_1_file : controller.file;
        g_autofree char *own = g_build_filename(mount, file, NULL);

        if (is_version_1 || (names && !*names))
            least =
                lesser(least, least_on_the_way(mount, fields[2], file) ?: number_in_own_root(process, own));
    }
    return least;
}

struct limits limits_of(const struct process *process)
{
    pid_t pid = process_pid(process);
    g_autofree char *table = proc_thread_file(pid, pid, "limits"),
                    *users = proc_status_field(pid, pid, "Uid");
    bool is_root = users && !g_ascii_strtoull(users, NULL, 10);

    return (struct limits){
        lesser(cgroup_limit(process, (struct controller){"memory", "memory.max", "memory.limit_in_bytes"}),
               (uint64_t)get_phys_pages() * getpagesize()),
        proc_number_after(table, "Max open files"),
        lesser(lesser(cgroup_limit(process, (struct controller){"pids", "pids.max", "pids.max"}),
                      is_root ? 0 : proc_number_after(table, "Max processes")),
               lesser(number_in("/proc/sys/kernel/threads-max"), number_in("/proc/sys/kernel/pid_max"))),
        number_in("/proc/sys/vm/max_map_count"),
    };
}
