/* The processes of this machine. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* An array of pid_t, in order. */
GArray *process_list(void);

/* Whether it has loaded HotSpot's or OpenJ9's libjvm. */
bool process_runs_jvm(pid_t pid);

/* Against its command line, with spaces between the arguments. NULL matches every process. */
bool process_matches(pid_t pid, const GRegex *pattern);
