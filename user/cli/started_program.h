/* The program of `jleakbpf -- COMMAND`. */
#pragma once

#include <sys/types.h>

#include "cli/signal_witness.h"

struct started_program {
    pid_t pid;
    struct signal_witness *witness; /* until it has been awaited */
};

/* As the invoking user. */
bool started_program_start(char **argv, struct started_program *program, GError **error);

/* Ask now and then, as it also reaps the program's orphans. */
bool started_program_has_ended(void *program);

/* Passes on this signal, unless it is 0, and any that come later, but not those that it got too. Returns its
 * failure status, or 0. To end by one of those signals is no failure, nor by SIGKILL if we `may_have_killed`
 * it. */
int started_program_await(struct started_program *program, int signal_number, int signal_fd,
                          bool may_have_killed);
