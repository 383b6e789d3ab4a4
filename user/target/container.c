#include "target/container.h"

#include <glib.h>

/* After a runtime's prefix or a slash, and perhaps before ".scope". A container's own runtime may nest more
 * below it; the last one counts. */
char *container_id_in(const char *cgroups)
{
    g_autoptr(GRegex) id =
        g_regex_new("^.*[-/:]([0-9a-f]{64})(\\.scope)?(/|$)", G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(id, cgroups, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

char *container_id_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cgroup", pid);
    g_autofree char *cgroups = NULL;

    return g_file_get_contents(path, &cgroups, NULL, NULL) ? container_id_in(cgroups) : NULL;
}
