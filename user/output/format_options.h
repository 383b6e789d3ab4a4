/* What every writer of a report is told. */
#pragma once

#include <stdio.h>

#include "ledger/report.h"

enum {
    TOP_DEFAULT = 10
};

struct format_options {
    guint top; /* findings in the text report */
    bool list_objects;
};
