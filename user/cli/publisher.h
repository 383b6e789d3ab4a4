/* Sends each report to the -o files, and as text to standard output. */
#pragma once

#include "base/error.h"
#include "cli/options.h"
#include "output/format_options.h"

struct publisher;

/* Fails if a file could not be written, or is a capture that exists or is another trace's. */
struct publisher *publisher_open(const struct options *options, struct format_options format_options,
                                 GError **error);
void publisher_free(struct publisher *publisher);

/* Whether a report must hold each object. */
bool publisher_needs_objects(const struct publisher *publisher);

/* Tries every output, even one that failed before. Each one's first failure goes to the console. */
bool publisher_write(struct publisher *publisher, const struct report *report);

/* Between reports, captures are brought up to date in the background. */
bool publisher_can_save(struct publisher *publisher);
bool publisher_wants_save(struct publisher *publisher);                  /* it can, and one is due */
void publisher_save(struct publisher *publisher, struct report *report); /* takes over the report */
