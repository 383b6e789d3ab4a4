/* The processes of this machine. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct listed_process {
    pid_t pid;
    ino_t folder; /* its inode in /proc */
};

/* An array of them, in order. */
GArray *process_list(void);

/* Whether it has loaded HotSpot's or OpenJ9's libjvm. */
bool process_runs_jvm(pid_t pid);

/* Against its command line, with spaces between the arguments. NULL matches every process. */
bool process_matches(pid_t pid, const GRegex *pattern);

/* To be freed; empty if they cannot be read. Those beyond 128 kB are left out. */
char **process_arguments(pid_t pid);
