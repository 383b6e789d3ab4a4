/* Which sites grew, shrank or went from one report to another, as text. */
#pragma once

#include <stdio.h>

#include "ledger/report.h"

/* `top` sites at most under each heading. */
void diff_write(FILE *out, const struct report *before, const struct report *after, guint top);
