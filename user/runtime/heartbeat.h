/* A thread that the JVM wakes by a timer however idle the program is. Its count of wakes tells afterwards for
 * how long the JVM ran. */
#pragma once

#include "target/process.h"

struct heartbeat {
    pid_t pid, tid; /* the latter is 0 if the JVM has no such thread, or not yet */
    double period_s;
};

struct heartbeat heartbeat_find(pid_t pid, const char *thread_name, double period_s);

/* Rises at least once a period while the JVM runs outside a safepoint. 0 if it cannot be read. */
uint64_t heartbeat_count(const struct heartbeat *heartbeat);
