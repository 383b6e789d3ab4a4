#include "target/proc_status.h"

#include <string.h>

GDir *proc_threads_open(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);

    return g_dir_open(path, 0, NULL);
}

pid_t proc_threads_next(GDir *threads)
{
    const char *name = threads ? g_dir_read_name(threads) : NULL;

    return name ? (pid_t)g_ascii_strtoll(name, NULL, 10) : 0;
}

char *proc_thread_file(pid_t pid, pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", pid, tid, name);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? g_steal_pointer(&text) : NULL;
}

char *proc_status_field(pid_t pid, pid_t tid, const char *field)
{
    g_autofree char *status = proc_thread_file(pid, tid, "status");
    if (!status)
        return NULL;

    /* A thread's name cannot forge a field, because the kernel escapes its newlines. */
    g_autofree char *label = g_strdup_printf("\n%s:\t", field);
    const char *value = strstr(status, label);
    if (!value)
        return NULL;
    value += strlen(label);
    return g_strndup(value, strcspn(value, "\n"));
}

uint64_t proc_number_after(const char *text, const char *label)
{
    const char *line = text ? strstr(text, label) : NULL;

    return line ? g_ascii_strtoull(line + strlen(label), NULL, 10) : 0;
}
