/* The formats of a report, by file ending. */
#pragma once

#include "output/format_options.h"

struct format {
    const char *ending;
    /* A failed write shows in ferror(out). */
    void (*write)(FILE *out, const struct report *report, const struct format_options *options);
};

/* In any letter case. NULL if the path has no known ending. */
const struct format *format_for_path(const char *path);

/* ".txt, .json" */
char *format_endings(void);
