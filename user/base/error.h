/* Failure travels as a GError whose message gives the cause, then the next step. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets *error and returns false, so that a caller can `return fail(...)`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
