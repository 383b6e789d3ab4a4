/* One page that needs no other file and no network. */
#pragma once

#include "output/format_options.h"

void html_write_report(FILE *out, const struct report *report, const struct format_options *options);
