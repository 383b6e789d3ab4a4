/* Handles that were still open when the probes of releases went to rest. Their release may pass unseen, so
 * they count as unknown. Each is looked at from time to time, and may be found closed. */
#pragma once

#include "trace/handles.h"
#include "trace/stacks.h"

struct left_open;

struct left_open *left_open_new(const struct process *process, struct stacks *stacks);
void left_open_free(struct left_open *left);

/* Takes them over from a fresh copy of the table. */
void left_open_refresh(struct left_open *left, struct handles *handles);

/* Adds them to the snapshot's tallies, in OBJECT_PARTS, and to its native reading. */
void left_open_count(const struct left_open *left, struct snapshot *snapshot);
