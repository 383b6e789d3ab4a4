/* Starts a program, and holds it at a moment of its start-up. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct launch {
    char **argv;
    uid_t uid; /* to run it as; 0 for ours */
    gid_t gid;
    /* Asked whenever it starts a thread; `is_new_program` after each exec. Returns true to let it go for
     * good. It stands still meanwhile. */
    bool (*on_thread)(void *context, pid_t pid, bool is_new_program);
    void *context;

    pid_t pid;
    bool has_ended; /* before it was let go */
    int wait_status;
};

/* Returns when the program is let go, or has ended. Fails if it cannot be started. */
bool launch_run(struct launch *launch, GError **error);
