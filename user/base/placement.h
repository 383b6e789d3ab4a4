#pragma once

/* Where a process runs. Each text is NULL if it does not apply, or is unknown. */
struct placement {
    const char *node, *pod_namespace, *pod, *container;
    const char *container_id;
    int container_pid; /* its pid as it sees it */
};
