/* Holds a program that we started at a moment of its start-up. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The callbacks run on a thread of the hold's. */
struct hold {
    pid_t pid;
    bool (*is_wanted)(void *context);
    bool (*has_passed)(void *context); /* asked when threads are found that ran freely */
    bool (*has_come)(void *context);   /* asked whenever it starts a thread */
    void (*act)(void *context);        /* while it stands still */
    void *context;
};

enum hold_outcome {
    HOLD_IN_TIME,
    HOLD_LATE,
    HOLD_NEEDLESS, /* it ended, or was no longer wanted */
    HOLD_REFUSED,  /* as when a debugger has it */
};

/* Returns once it has been let go. */
enum hold_outcome hold_run(const struct hold *hold);
