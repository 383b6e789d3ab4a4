/* Fields of the `status` files in /proc. */
#pragma once

#include <sys/types.h>

/* The text after "<field>:\t" for this thread of the process, to be freed; NULL if there is none. */
char *proc_status_field(pid_t pid, pid_t tid, const char *field);
