#include "target/placement.h"

#include "target/proc_status.h"

enum {
    LOG_NAME_LIMIT = 100000,
    SHORTEST_ID = 8,
};

/* After a runtime's prefix or a slash, and perhaps before ".scope". A container's own runtime may nest more
 * below it; the last one counts. */
char *container_id_in(const char *cgroups)
{
    g_autoptr(GRegex) id =
        g_regex_new("^.*[-/:]([0-9a-f]{64})(\\.scope)?(/|$)", G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(id, cgroups, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* <pod>_<namespace>_<container>-<id>.log, where a long name is cut short before the ending. */
bool placement_read_log_name(struct placement *placement, const char *file_name, struct names *names)
{
    g_autofree char *stem = g_utf8_make_valid(file_name, -1);
    char *id = strrchr(stem, '-');
    g_auto(GStrv) parts = NULL;

    if (!id || !g_str_has_suffix(id, ".log"))
        return false;
    *id++ = '\0';
    id[strlen(id) - strlen(".log")] = '\0';
    if (strlen(id) < SHORTEST_ID || !g_str_has_prefix(placement->container_id, id))
        return false;
    parts = g_strsplit(stem, "_", 3);
    if (g_strv_length(parts) != 3)
        return false;
    placement->pod = names_string(names, parts[0]);
    placement->pod_namespace = names_string(names, parts[1]);
    placement->container = names_string(names, parts[2]);
    return true;
}

static void find_pod(struct placement *placement, struct names *names)
{
    g_autoptr(GDir) logs = g_dir_open(CONTAINER_LOGS, 0, NULL);
    const char *name;

    for (int i = 0; logs && i < LOG_NAME_LIMIT && (name = g_dir_read_name(logs)); i++) {
        if (placement_read_log_name(placement, name, names))
            return;
    }
}

const char *placement_node(void)
{
    const char *given = g_getenv("NODE_NAME");

    return given && *given ? given : g_get_host_name();
}

struct placement placement_of(pid_t pid, struct names *names)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cgroup", pid);
    g_autofree char *pids = proc_status_field(pid, pid, "NSpid");
    g_autofree char *node = g_utf8_make_valid(placement_node(), -1);
    g_autofree char *cgroups = NULL;
    g_autofree char *id = g_file_get_contents(path, &cgroups, NULL, NULL) ? container_id_in(cgroups) : NULL;
    struct placement placement = {
        .node = names_string(names, node),
        .container_id = names_string(names, id),
        .container_pid = pids ? (int)g_ascii_strtoll(strrchr(pids, '\t') ?: pids, NULL, 10) : pid,
    };

    if (id)
        find_pod(&placement, names);
    return placement;
}

bool placement_knows_pods(void)
{
    return g_file_test(CONTAINER_LOGS, G_FILE_TEST_IS_DIR);
}

bool placement_is_incomplete(const struct placement *placement)
{
    return placement->container_id && !placement->pod && placement_knows_pods();
}
