/* How the accounts outside the heap changed from one capture to another. */
#pragma once

#include <stdio.h>

#include "ledger/report.h"

void diff_write_accounts(FILE *out, const struct report *before, const struct report *after);
