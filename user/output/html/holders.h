/* A survey for the page. */
#pragma once

#include <jansson.h>

#include "ledger/heap_survey.h"
#include "output/name_table.h"

json_t *html_survey(const struct heap_survey *survey, struct name_table *names);
