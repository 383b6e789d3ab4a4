/* Who made the object with an id or an address. */
#pragma once

#include <stdio.h>

#include "ledger/report.h"

struct object_query {
    uint64_t number;
    bool is_address;
    guint matches; /* set by whois_write */
};

/* An address is looked for in each heap dump, and among the objects that were there at the end. */
void whois_write(FILE *out, const struct report *report, struct object_query *queries, guint count);

/* Each object that was queued for finalization in a dump or, where a JVM wrote none, at the end. Returns how
 * many. */
guint whois_write_queued(FILE *out, const struct report *report);
