#pragma once

#include <jansson.h>

#include "ledger/report.h"

json_t *json_from_accounts(const struct jvm_report *jvm);
