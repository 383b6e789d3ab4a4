#include "fleet/selection.h"

static bool any_matches(const GPtrArray *globs, const char *name)
{
    for (guint i = 0; globs && name && i < globs->len; i++) {
        /* Kubernetes has only lower case in these names. */
        g_autofree char *glob = g_ascii_strdown(globs->pdata[i], -1);

        if (g_pattern_match_simple(glob, name))
            return true;
    }
    return false;
}

bool selection_admits(const struct selection_rules *rules, const struct placement *placement)
{
    const char *names[POD_PARTS] = {placement->pod_namespace, placement->pod, placement->container};

    for (enum pod_part part = 0; part < POD_PARTS; part++) {
        if ((rules->included[part] && !any_matches(rules->included[part], names[part])) ||
            any_matches(rules->excluded[part], names[part]))
            return false;
    }
    return true;
}

bool selection_needs_pod(const struct selection_rules *rules)
{
    for (enum pod_part part = 0; part < POD_PARTS; part++) {
        if (rules->included[part] || rules->excluded[part])
            return true;
    }
    return false;
}

void selection_clear(struct selection_rules *rules)
{
    g_clear_pointer(&rules->match, g_regex_unref);
    for (enum pod_part part = 0; part < POD_PARTS; part++) {
        g_clear_pointer(&rules->included[part], g_ptr_array_unref);
        g_clear_pointer(&rules->excluded[part], g_ptr_array_unref);
    }
}
