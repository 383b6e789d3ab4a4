/* Which JVM -p means. */
#pragma once

#include <sys/types.h>

#include "cli/exit_status.h"

/* By its main class, jar, container or pod, or with a NULL name the only one. If there is not exactly one,
 * the console is shown the choice. */
enum exit_status jvm_choose(const char *name, pid_t *pid);
