/* Takes the sampling probes off for part of the time, where their traps would pass --max-cpu. The
 * samples of a shift then also stand for the rest before it. It has a thread of its own, as removing a probe
 * takes long. */
#pragma once

#include "trace/probes.h"

struct shifts;

struct shifts *shifts_new(struct probes *probes, const struct process *process, double max_cpu_share);
void shifts_free(struct shifts *shifts);
