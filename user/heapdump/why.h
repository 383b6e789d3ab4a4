/* Who holds the objects that a trace blames: the paths to them in a heap dump taken during that trace. */
#pragma once

#include <stdio.h>

#include "ledger/report.h"

/* Explains every suspect or, if there is none, the `top` other findings. Writes nothing on failure. */
bool why_write(FILE *out, const struct report *report, const char *dump_path, guint top, GError **error);

/* The same for a descriptor that can seek, a memfd for one. */
bool why_write_from(FILE *out, const struct report *report, int dump_fd, guint top, GError **error);
