/* What the user sees on standard error while a trace runs. */
#pragma once

#include "cli/options.h"
#include "ledger/report.h"

/* The line that starts with "Tracing", which scripts wait for. */
void progress_announce(const struct ledger *ledger, const struct options *options);

/* Says what a fleet will lack, if the kernel will take no probes. */
void progress_note_refusal(void);

/* Tells what was wrong before the attach. Returns false if the queue has not been read yet. */
bool progress_first_look(const struct ledger *ledger);

/* The verdict so far, with its leading suspect. */
void progress_show_status(const struct jvm_report *jvm);
