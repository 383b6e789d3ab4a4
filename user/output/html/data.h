/* What the page's script is given. It is private to the page: programs should read the JSON report. */
#pragma once

#include <jansson.h>

#include "output/format_options.h"

json_t *html_data(const struct report *report, const struct format_options *options);
