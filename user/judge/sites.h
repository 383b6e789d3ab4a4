/* Which sites leak by their own curves: where no holder has told, and outside the heap. */
#pragma once

#include "ledger/report.h"

/* The holders and the accounts must have been judged. */
void sites_judge(struct jvm_report *jvm);
