/* A survey as the samples of a profile, in which a holder's path is the stack and a class the leaf. They add
 * up to what is reachable. */
#pragma once

#include "ledger/heap_survey.h"

typedef void slice_visitor(void *context, const char *const *path, guint steps, const char *class_name,
                           struct amount amount);

void survey_each_slice(const struct heap_survey *survey, slice_visitor *visit, void *context);
