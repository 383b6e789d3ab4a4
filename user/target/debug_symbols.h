/* Finds the symbols of a stripped libjvm. Those of another build would put probes in the middle of
 * instructions, so a file counts only if it provably belongs to this one. */
#pragma once

#include "target/library.h"

/* Fails only if `given_path`, which may be NULL, does not fit. Otherwise it looks where distributions put
 * them, in the process's root and in ours. */
bool debug_symbols_load(const struct process *process, struct library *library, const char *given_path,
                        GError **error);

/* A sentence on what to install, to be freed. */
char *debug_symbols_advice(const struct process *process, const struct library *library, int java_release);
