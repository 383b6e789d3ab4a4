/* The classes that the command line names: the globs of --class, and the packages of --app. Dots and slashes
 * are alike; `*` and `?` match across packages. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct class_filter;

/* `globs` ends with NULL. With none, the filter passes every class, as does a NULL filter. */
struct class_filter *class_filter_new(const char *const *globs);
void class_filter_free(struct class_filter *filter);

bool class_filter_is_set(const struct class_filter *filter);
bool class_filter_passes(const struct class_filter *filter, const char *class_name);

/* These hide nothing. False if it is no package or class; it may end in `.*`. */
bool class_filter_add_app_package(struct class_filter *filter, const char *package);
/* With commas between them, or NULL. */
const char *class_filter_app_packages(const struct class_filter *filter);

enum near_miss {
    MISS_NONE,
    MISS_ONLY_UNTRACKED, /* it matches queued objects that have no site */
    MISS_LETTER_CASE,
    MISS_PACKAGE, /* or the outer class; the case may differ as well */
};

struct unmatched_glob {
    const char *glob; /* belongs to the filter */
    enum near_miss miss;
    const char *nearest_class;
};

/* The globs that match none of the `tracked` classes. Both arrays hold struct class_count. */
GArray *class_filter_unmatched(const struct class_filter *filter, const GArray *tracked,
                               const GArray *untracked);
