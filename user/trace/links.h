/* What holds loaded programs on their instructions. A list of links is a plain GPtrArray. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>

/* Adds to `links` for each struct planned_probe, in order. Sets errno if it fails. */
bool links_open(GPtrArray *links, const struct bpf_object *object, const GArray *planned, pid_t pid);

/* Leaves the list empty, and returns the CPU time that it took. */
double links_close(GPtrArray *links);
