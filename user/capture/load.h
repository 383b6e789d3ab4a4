/* A capture file as the report that was saved in it. */
#pragma once

#include "base/error.h"
#include "output/format_options.h"

struct capture {
    struct report *report;
    struct format_options options; /* of the run that wrote it */
    struct names *names;
    GPtrArray *origins;
};

/* `filter` may be NULL, and must outlive the capture. */
struct capture *capture_load(const char *path, const struct class_filter *filter, GError **error);
void capture_free(struct capture *capture);

typedef struct capture Capture;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_free)
