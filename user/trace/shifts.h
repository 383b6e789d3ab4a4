/* Carries out what the sampling guard decides. When the probes work in shifts, the samples of each also stand
 * for the rest before it. It has a thread of its own, as removing a probe takes long. */
#pragma once

#include "trace/probes.h"

struct shifts;

struct shifts *shifts_new(struct probes *probes, const struct process *process, double max_cpu_share);
void shifts_free(struct shifts *shifts);
