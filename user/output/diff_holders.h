/* Compares two surveys of a heap, which may be of different runs. */
#pragma once

#include <stdio.h>

#include "ledger/report.h"

void diff_write_holders(FILE *out, const struct jvm_report *before, const struct jvm_report *after,
                        guint top);
