/* Reads the tables of a capture file, which may be anybody's bytes, into structs. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "capture/schema.h"

struct rows {
    sqlite3 *database;
    struct names *names;
    GPtrArray *frames; /* by id; they are read first */
};

/* Says which of missing, foreign, truncated or newer it is, if it cannot be read. NULL then. */
sqlite3 *rows_open_database(const char *path, GError **error);

/* Takes over the arrays of the row's stacks. Returns false if the keys or the row make no sense. */
typedef bool row_visitor(void *context, guint64 jvm, guint64 owner, void *row);

/* Visits each row, in order. A table that is absent has none. False if it is damaged. */
bool rows_read(const struct rows *rows, const struct table_schema *table, row_visitor *visit, void *context);
