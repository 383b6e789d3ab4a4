/* What the first sentence says of the accounts outside the heap. */
#pragma once

#include "accounts/accounts.h"

/* The one with this verdict that leads. False if there is none, or the heap leads. */
bool account_find_leading(const struct jvm_report *jvm, enum verdict verdict, struct account *leading);

/* Whether it grows because threads that leak each hold a part of it. It may be NULL. */
bool holder_hangs_on_leaking_threads(const struct jvm_report *jvm, const struct holder *holder);

/* "600 a minute" */
void account_append_rate(GString *text, const struct account *account);

/* "threads grow by 600 a minute, to 1,204" */
void account_append_growth(GString *sentence, const struct jvm_report *jvm, const struct account *account);

/* These add clauses that begin with a semicolon, or nothing. */
void account_append_cause(GString *sentence, const struct jvm_report *jvm, const struct account *account);
void account_append_forecast(GString *sentence, const struct jvm_report *jvm, const struct account *account);
void accounts_append_nearly_spent(GString *sentence, const struct jvm_report *jvm);

bool account_is_nearly_spent(const struct account *account);

/* The first finding that is to blame for it, or NULL. */
const struct site_report *account_culprit(const struct jvm_report *jvm, enum account_kind kind);
/* The findings that leak what this one does, itself included. */
guint account_count_culprits(const struct jvm_report *jvm, const struct site_report *culprit);
