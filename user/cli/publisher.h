/* Sends each report to the -o files, and as text to standard output. */
#pragma once

#include "base/error.h"
#include "cli/options.h"
#include "ledger/report.h"

struct publisher;

/* Fails if a file could not be written, and changes none. */
struct publisher *publisher_open(const struct options *options, GError **error);
void publisher_free(struct publisher *publisher);

/* Tries every output, even one that failed before. Each one's first failure goes to the console. */
bool publisher_write(struct publisher *publisher, const struct report *report);
