/* The kernel's multi-uprobe links, which libbpf 1.1 does not know. They do the job of uprobes opened as perf
 * events, but are removed side by side. Each of those holds a machine-wide lock for several grace periods, so
 * one tracer that ends would hold up every other's attach for seconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* BPF_TRACE_UPROBE_MULTI: what a program must be loaded as, to be linked here. */
enum {
    UPROBE_LINK_ATTACH_TYPE = 48
};

/* True from Linux 6.10, and where its fix of the pid filter was backported. */
bool uprobe_links_work(void);

/* Returns the link's descriptor, or -1 with errno set. */
int uprobe_link_open(int program_fd, pid_t pid, const char *path, const uint64_t *file_offsets,
                     const uint64_t *cookies, uint32_t count);
