/* Starts a program. Its descendants stay ours, even those whose parents end. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* As this user, or with a `uid` of 0 as ours. Returns its pid, or 0. Call it before any thread is started. */
pid_t launch_program(char **argv, uid_t uid, gid_t gid, GError **error);

/* Reaps the orphans that have ended. It stops at a child that is still to be waited for: `pid`, or one that
 * is held. */
void launch_reap_orphans(pid_t pid);
