#include "output/html/stacks.h"

#include "output/holdings.h"

struct path {
    guint site, length;
    guint *names;
};

static guint shared_length(const struct path *a, const struct path *b)
{
    guint length = 0;

    while (length < MIN(a->length, b->length) && a->names[length] == b->names[length])
        length++;
    return length;
}

static int compare_paths(gconstpointer left, gconstpointer right)
{
    const struct path *a = left, *b = right;
    guint shared = shared_length(a, b);

    if (shared == MIN(a->length, b->length))
        return (int)a->length - (int)b->length;
    return a->names[shared] < b->names[shared] ? -1 : 1;
}

static struct path path_of(const GArray *sites, guint site, struct name_table *names)
{
    struct stack stack = holding_stack(&g_array_index(sites, struct site_report, site));
    struct path path = {.site = site, .names = g_new(guint, stack.depth + 1)};

    if (stack.end != STACK_COMPLETE)
        path.names[path.length++] = name_table_add(names, CUT_STACK_NAME);
    for (guint i = stack.depth; i--;)
        path.names[path.length++] = name_table_add_frame(names, stack.frames[i]);
    return path;
}

static void clear_path(gpointer path)
{
    g_free(((struct path *)path)->names);
}

json_t *html_stacks(const GArray *sites, struct name_table *names)
{
    g_autoptr(GArray) paths = g_array_new(false, false, sizeof(struct path));
    json_t *list = json_array();

    g_array_set_clear_func(paths, clear_path);
    for (guint i = 0; i < sites->len; i++)
        g_array_append_vals(paths, (struct path[]){path_of(sites, i, names)}, 1);
    g_array_sort(paths, compare_paths);
    for (guint i = 0; i < paths->len; i++) {
        const struct path *path = &g_array_index(paths, struct path, i);
        guint shared = i ? shared_length(path - 1, path) : 0;
        json_t *entry = json_pack("[ii]", (int)path->site, (int)shared);

        for (guint depth = shared; depth < path->length; depth++)
            json_array_append_new(entry, json_integer(path->names[depth]));
        json_array_append_new(list, entry);
    }
    return list;
}
