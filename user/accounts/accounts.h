/* What can run out, each against its limit. */
#pragma once

#include "ledger/report.h"

struct account {
    enum account_kind kind;
    guint holder;         /* counted from 1, or 0 */
    uint64_t used, limit; /* 0 if it has none */
    double growth_per_s;
    double asked_per_s; /* by its leaking sites, if far less becomes resident; else 0 */
    double full_in_s;   /* negative if never */
    const char *bound;  /* what it then reaches */
    enum verdict verdict;
    enum doubt doubt;
};

/* Those that are known of a JVM that was judged, most urgent first. Returns how many there are. */
guint accounts_read(const struct jvm_report *jvm, struct account accounts[static ACCOUNTS]);

/* By verdict, and then by deadline. */
int account_compare_urgency(const void *left, const void *right);

/* Where the pool lends out that has most of what the account's sites hold, or NULL. */
const struct frame *account_pool(const struct jvm_report *jvm, enum account_kind kind);

/* Negative if never. */
double seconds_until_spent(struct allowance allowance, double per_s);
