/* What bears out the growth of a site of handles, and what clears it. */
#pragma once

#include "judge/trend.h"
#include "ledger/report.h"

struct backing {
    struct standard standard; /* for the sites */
    struct series total;      /* to be cleared */
    struct ruling total_rise;
    bool counts_objects; /* else the total is in bytes */
    enum doubt doubt;    /* if nothing tells it from garbage */
    double until_s;      /* its account has been at its limit since */
};

bool site_has_handles_of(const struct site_report *site, enum account_kind kind);

/* The accounts must have been judged. */
struct backing handles_backing(const struct jvm_report *jvm, const struct handle_row *row);

/* Takes back the verdicts of the sites that are only where an account's growth shows, and convicts those that
 * feed its holder. */
void handles_hear_accounts(struct jvm_report *jvm);

/* Whether none of a site's handles has lasted, beside so many seconds of growth. */
bool handles_are_all_new(const struct jvm_report *jvm, const struct site_report *site, double growing_s);
