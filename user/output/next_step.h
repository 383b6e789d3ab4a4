/* What to look at next. Each result is one sentence, to be escaped and freed, or NULL if all is well. */
#pragma once

#include <stdio.h>

#include "accounts/accounts.h"

/* For what its first sentence is about. */
char *next_step_of_jvm(const struct jvm_report *jvm);

char *next_step_of_site(const struct jvm_report *jvm, const struct site_report *site);
char *next_step_of_holder(const struct jvm_report *jvm, const struct holder *holder);
char *next_step_of_account(const struct jvm_report *jvm, const struct account *account);

/* Ends a finding in the text report, and frees the step. */
void next_step_print(FILE *out, char *step);
