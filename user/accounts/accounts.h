/* What can run out, each against its limit. */
#pragma once

#include "ledger/report.h"

enum {
    ACCOUNTS = 2
};

struct account {
    const char *name;
    bool is_in_bytes;
    uint64_t used, limit; /* 0 if it has none */
    double growth_per_s;
    double full_in_s; /* negative if never */
    enum verdict verdict;
};

/* Those that are known of a JVM that was judged, most urgent first. Returns how many there are. */
guint accounts_read(const struct jvm_report *jvm, struct account accounts[static ACCOUNTS]);
