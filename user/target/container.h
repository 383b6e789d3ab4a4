/* Which container a process runs in. */
#pragma once

#include <sys/types.h>

/* 64 hexadecimal digits, to be freed; NULL outside a container. */
char *container_id_of(pid_t pid);

/* The same from the text of /proc/PID/cgroup. */
char *container_id_in(const char *cgroups);
