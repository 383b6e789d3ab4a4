#include "target/descriptors.h"

#include <sys/stat.h>

enum {
    MOST_LOOKS = 4096,
    MOST_LISTED = 1 << 22,
};

static const struct {
    const char *prefix, *word;
} KINDS[] = {
    {"/", "file"},
    {"socket:", "socket"},
    {"pipe:", "pipe"},
    {"anon_inode:[eventpoll]", "selector"},
    {"anon_inode:", "event descriptor"},
    {"", "other"},
};

static GDir *open_list(const struct process *process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", process_pid(process));

    return g_dir_open(path, 0, NULL);
}

static char *read_target(const struct process *process, int number)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", process_pid(process), number);

    return g_file_read_link(path, NULL);
}

/* Since Linux 6.2 the folder's size is the count; listing it can take milliseconds. */
uint64_t descriptors_count(const struct process *process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", process_pid(process));
    g_autoptr(GDir) list = NULL;
    struct stat status;
    uint64_t count = 0;

    if (stat(path, &status) == 0 && status.st_size)
        return status.st_size;
    for (list = open_list(process); list && count < MOST_LISTED && g_dir_read_name(list);)
        count++;
    return count;
}

guint descriptor_mark(const struct process *process, int number)
{
    g_autofree char *target = read_target(process, number);

    return target ? g_str_hash(target) | 1 : 0;
}

void descriptors_sort(const struct process *process,
                      void (*take)(void *context, const char *kind, uint64_t count), void *context)
{
    gint32 one_in = (gint32)(descriptors_count(process) / MOST_LOOKS + 1);
    g_autoptr(GDir) list = open_list(process);
    uint64_t counts[G_N_ELEMENTS(KINDS)] = {0};
    const char *name;

    for (int i = 0; list && i < MOST_LISTED && (name = g_dir_read_name(list)); i++) {
        g_autofree char *target =
            g_random_int_range(0, one_in) ? NULL : read_target(process, (int)g_ascii_strtoll(name, NULL, 10));
        guint kind = 0;

        while (target && !g_str_has_prefix(target, KINDS[kind].prefix))
            kind++;
        counts[kind] += target ? one_in : 0;
    }
    for (guint kind = 0; kind < G_N_ELEMENTS(KINDS); kind++) {
        if (counts[kind])
            take(context, KINDS[kind].word, counts[kind]);
    }
}
