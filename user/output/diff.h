/* Answers "did my fix work?" from two traces, as text. */
#pragma once

#include <stdio.h>

#include "ledger/report.h"

/* `top` leaks at most, and as many lines under each. */
void diff_write(FILE *out, const struct report *before, const struct report *after, guint top);
