/* `heap_survey` of the JSON report, which the page reads too. */
#pragma once

#include <jansson.h>

#include "ledger/heap_survey.h"

/* null for NULL. */
json_t *json_from_survey(const struct heap_survey *survey);
