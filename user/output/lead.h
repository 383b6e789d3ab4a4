/* What every output puts first. */
#pragma once

#include "accounts/accounts.h"

struct lead {
    enum verdict verdict;
    struct account account;            /* the heap, if nothing is amiss */
    const struct site_report *finding; /* the sum of the one that is to blame, or NULL */
    guint holder;                      /* counted from 1, or 0 */
    /* Whose deadline counts. A leak that explains the heap's growth leads, though the heap may run out first.
     */
    struct account soonest;
};

struct lead lead_of(const struct jvm_report *jvm);

/* Negative unless it leaks towards a limit, and its JVM runs on. */
double lead_forecast_s(const struct jvm_report *jvm, const struct account *account);
