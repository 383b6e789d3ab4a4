/* Distinct names, escaped as for a terminal and numbered from 0 in the order of their first use. */
#pragma once

#include "base/names.h"

struct name_table;

struct name_table *name_table_new(void);
void name_table_free(struct name_table *table);

guint name_table_add(struct name_table *table, const char *name);
/* As Java prints it. */
guint name_table_add_frame(struct name_table *table, const struct frame *frame);

const GPtrArray *name_table_names(const struct name_table *table);
