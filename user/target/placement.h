/* Which container and Kubernetes pod a process runs in, learnt with no API server or runtime socket. */
#pragma once

#include <sys/types.h>

#include "base/names.h"
#include "base/placement.h"

#define CONTAINER_LOGS "/var/log/containers"
#define SHORT_CONTAINER_ID_DIGITS 12

struct placement placement_of(pid_t pid, struct names *names);

/* Whether CONTAINER_LOGS is there. */
bool placement_knows_pods(void);

/* Whether the kubelet may be about to name its container: it makes the link only after the start. */
bool placement_is_incomplete(const struct placement *placement);

/* $NODE_NAME, or else the host's name. */
const char *placement_node(void);

/* From the text of /proc/PID/cgroup: 64 hexadecimal digits, to be freed; NULL outside a container. */
char *container_id_in(const char *cgroups);

/* Fills in the pod's names if this name from /var/log/containers belongs to the placement's container. */
bool placement_read_log_name(struct placement *placement, const char *file_name, struct names *names);
