/* The accounts, with what each held at its examinations. Garbage is in no curve. */
#pragma once

#include <jansson.h>

#include "ledger/report.h"
#include "output/name_table.h"

/* Most urgent first. A curve is a list of [seconds, value]. */
json_t *html_accounts(const struct jvm_report *jvm, struct name_table *names);
