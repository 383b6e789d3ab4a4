/* Pairs the sites of two reports, which may be of different runs and of slightly different code. */
#pragma once

#include "ledger/report.h"

struct site_change {
    const struct site_report *before, *after; /* one may be NULL */
    double objects, bytes;                    /* the change in what is live or queued */
    bool is_beyond_chance;
};

/* An array of struct site_change, greatest change in bytes first. */
GArray *compare_reports(const struct report *before, const struct report *after);
