#include "ledger/class_filter.h"

#include "ledger/snapshot.h"

struct class_filter {
    GPtrArray *globs;
    char *app_packages;
};

struct class_filter *class_filter_new(const char *const *globs)
{
    struct class_filter *filter = g_new0(struct class_filter, 1);

    filter->globs = g_ptr_array_new_with_free_func(g_free);
    for (; globs && *globs; globs++)
        g_ptr_array_add(filter->globs, g_utf8_make_valid(*globs, -1));
    return filter;
}

void class_filter_free(struct class_filter *filter)
{
    if (!filter)
        return;
    g_ptr_array_unref(filter->globs);
    g_free(filter->app_packages);
    g_free(filter);
}

/* Class names need this too: a hidden class has a slash in its name. */
static char *with_dots(const char *text, bool any_case)
{
    return g_strdelimit(any_case ? g_utf8_casefold(text, -1) : g_strdup(text), "/", '.');
}

static bool matches(const char *glob, const char *class_name, bool any_case)
{
    g_autofree char *pattern = with_dots(glob, any_case);
    g_autofree char *name = with_dots(class_name, any_case);

    return g_pattern_match_simple(pattern, name);
}

bool class_filter_is_set(const struct class_filter *filter)
{
    return filter && filter->globs->len;
}

bool class_filter_passes(const struct class_filter *filter, const char *class_name)
{
    if (!class_filter_is_set(filter))
        return true;
    for (guint i = 0; i < filter->globs->len; i++)
        if (matches(filter->globs->pdata[i], class_name, false))
            return true;
    return false;
}

bool class_filter_add_app_package(struct class_filter *filter, const char *package)
{
    g_autofree char *name = with_dots(package, false), *earlier = NULL;
    size_t length = strlen(name);

    while (length && strchr(".*", name[length - 1]))
        name[--length] = '\0';
    if (!g_utf8_validate(name, -1, NULL) || !g_regex_match_simple("^[\\w$]+(\\.[\\w$]+)*$", name, 0, 0))
        return false;
    earlier = filter->app_packages;
    filter->app_packages = g_strjoin(",", name, earlier, NULL);
    return true;
}

const char *class_filter_app_packages(const struct class_filter *filter)
{
    return filter ? filter->app_packages : NULL;
}

static const char *first_match(const char *prefix, const char *glob, bool any_case, const GArray *classes)
{
    g_autofree char *pattern = g_strconcat(prefix, glob, NULL);

    for (guint i = 0; i < classes->len; i++) {
        const char *name = g_array_index(classes, struct class_count, i).class_name;

        if (matches(pattern, name, any_case))
            return name;
    }
    return NULL;
}

static struct unmatched_glob explain(const char *glob, const GArray *tracked, const GArray *untracked)
{
    const char *name;

    if ((name = first_match("", glob, false, untracked)))
        return (struct unmatched_glob){glob, MISS_ONLY_UNTRACKED, name};
    if ((name = first_match("", glob, true, tracked)))
        return (struct unmatched_glob){glob, MISS_LETTER_CASE, name};
    if ((name = first_match("*.", glob, true, tracked) ?: first_match("*$", glob, true, tracked)))
        return (struct unmatched_glob){glob, MISS_PACKAGE, name};
    return (struct unmatched_glob){glob, MISS_NONE, NULL};
}

GArray *class_filter_unmatched(const struct class_filter *filter, const GArray *tracked,
                               const GArray *untracked)
{
    GArray *unmatched = g_array_new(false, false, sizeof(struct unmatched_glob));

    for (guint i = 0; filter && i < filter->globs->len; i++) {
        const char *glob = filter->globs->pdata[i];

        if (!first_match("", glob, false, tracked)) {
            struct unmatched_glob miss = explain(glob, tracked, untracked);

            g_array_append_val(unmatched, miss);
        }
    }
    return unmatched;
}
