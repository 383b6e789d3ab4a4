#include "target/proc_status.h"

#include <glib.h>
#include <string.h>

char *proc_status_field(pid_t pid, pid_t tid, const char *field)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/status", pid, tid);
    g_autofree char *status = NULL;
    if (!g_file_get_contents(path, &status, NULL, NULL))
        return NULL;

    /* A thread's name cannot forge a field, because the kernel escapes its newlines. */
    g_autofree char *label = g_strdup_printf("\n%s:\t", field);
    const char *value = strstr(status, label);
    if (!value)
        return NULL;
    value += strlen(label);
    return g_strndup(value, strcspn(value, "\n"));
}
