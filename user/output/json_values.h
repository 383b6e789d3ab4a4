/* The JSON that reports and events have in common. */
#pragma once

#include <jansson.h>

#include "base/names.h"

/* ASCII only, so that a name's C1 controls and bidi overrides stay harmless when the file is shown. */
#define JSON_STYLE (JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

/* null for NULL. Bytes that are not UTF-8 become U+FFFD. */
json_t *json_from_text(const char *text);
json_t *json_take_text(char *text); /* and frees it */
json_t *json_from_stack(const struct stack *stack);

/* To six decimals. */
json_t *json_from_real(double value);
