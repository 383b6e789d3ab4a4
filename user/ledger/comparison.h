/* Pairs the sites of two reports, which may be of different runs and of slightly different code. */
#pragma once

#include "ledger/report.h"

struct site_change {
    const struct site_report *before, *after; /* one may be NULL */
    const struct origin *origin;              /* the later one's */
    double objects, bytes;                    /* the change in what is live or queued */
    bool is_beyond_chance;
    bool is_guessed;               /* its methods have more sites on one side, so it may be paired wrongly */
    const char *unseen_because[2]; /* why the report before, or after, could not see it; or NULL */
};

/* An array of struct site_change, greatest change in bytes first. */
GArray *compare_reports(const struct report *before, const struct report *after);
