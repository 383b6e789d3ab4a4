/* A program that is still loading its classes opens jars and fills tables, for as long as that takes. */
#pragma once

#include "ledger/report.h"

/* Leaves unconfirmed the leaks that are no more than that. */
void warm_up_judge(struct jvm_report *jvm);
