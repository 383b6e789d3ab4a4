/* An input is the text of /proc/PID/cgroup, a NUL, and a name from /var/log/containers. */
#include "fuzzer.h"
#include "target/placement.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *cgroups = g_strndup((const char *)data, size);
    size_t used = MIN(strlen(cgroups) + 1, size);
    g_autofree char *log_name = g_strndup((const char *)data + used, size - used);
    g_autofree char *id = container_id_in(cgroups);
    struct placement placement = {.container_id = id};
    struct names *names = names_new();

    g_assert_true(!id || (strlen(id) == 64 && strspn(id, "0123456789abcdef") == 64));
    if (id && placement_read_log_name(&placement, log_name, names))
        g_assert_true(g_utf8_validate(placement.pod, -1, NULL) &&
                      g_utf8_validate(placement.pod_namespace, -1, NULL) &&
                      g_utf8_validate(placement.container, -1, NULL));
    names_free(names);
    return 0;
}
