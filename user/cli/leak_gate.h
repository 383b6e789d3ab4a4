/* The exit status under --fail-on-leak. */
#pragma once

#include "cli/exit_status.h"
#include "ledger/report.h"

/* The console is told of each JVM that could not be judged, and of each suspect that does not count. */
enum exit_status leak_gate_judge(const struct report *report);
