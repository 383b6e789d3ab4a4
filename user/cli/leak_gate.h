/* The exit status under --fail-on-leak. */
#pragma once

#include "cli/exit_status.h"
#include "ledger/report.h"

/* A report without a suspect passes only if it could have shown one. If not, the console is told why. */
enum exit_status leak_gate_judge(const struct report *report, guint refused_jvms);
