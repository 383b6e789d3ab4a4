#include "capture/rows.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "SQLite format 3"
#define DUMP_MAGIC "JAVA PROFILE"
#define LARGEST_REAL 1e36 /* a variance of exabytes */

/* The file's first 100 bytes, in big-endian order. */
enum {
    HEADER_BYTES = 100,
    HEADER_PAGE_SIZE = 16,
    HEADER_PAGE_COUNT = 28,
    HEADER_VERSION = 60,
    HEADER_APPLICATION = 68,
};

enum {
    TEXT_BYTES_LIMIT = 1 << 16,
    COLUMN_LIMIT = 128,
};

static uint32_t big_endian(const uint8_t *bytes)
{
    uint32_t value;

    memcpy(&value, bytes, sizeof(value));
    return GUINT32_FROM_BE(value);
}

static bool check_header(const char *path, const uint8_t *header, ssize_t got, off_t file_bytes,
                         GError **error)
{
    uint64_t page_bytes = big_endian(header + HEADER_PAGE_SIZE) >> 16;
    uint64_t whole_bytes = (page_bytes == 1 ? 1 << 16 : page_bytes) * big_endian(header + HEADER_PAGE_COUNT);

    if (memcmp(header, DUMP_MAGIC, strlen(DUMP_MAGIC)) == 0)
        return fail(error, "%s is a heap dump, not a capture. Give it to `jleakbpf why`.", path);
    if (memcmp(header, MAGIC, MIN((size_t)got, sizeof(MAGIC))) != 0 ||
        (got == HEADER_BYTES && big_endian(header + HEADER_APPLICATION) != CAPTURE_APPLICATION_ID))
        return fail(error, "%s is not a jleakbpf capture. Give a file that -o NAME.jleak wrote.", path);
    if (got < HEADER_BYTES || (uint64_t)file_bytes < whole_bytes)
        return fail(error,
                    "%s is truncated: it ends after %jd bytes. Copy it again from where it was written.",
                    path, (intmax_t)file_bytes);
    if (big_endian(header + HEADER_VERSION) > CAPTURE_VERSION)
        return fail(
            error,
            "%s was written by a newer jleakbpf (format %u; this one reads up to %d). Update jleakbpf.", path,
            big_endian(header + HEADER_VERSION), CAPTURE_VERSION);
    return true;
}

static bool check_file(const char *path, GError **error)
{
    uint8_t header[HEADER_BYTES] = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status = {0};
    ssize_t got = fd < 0 || fstat(fd, &status) ? -1 : pread(fd, header, sizeof(header), 0);
    int cause = errno;

    if (fd >= 0)
        close(fd);
    if (got < 0)
        return fail(error, "cannot read %s: %s. Give a capture file that you may read.", path,
                    g_strerror(cause));
    return check_header(path, header, got, status.st_size, error);
}

sqlite3 *rows_open_database(const char *path, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *uri = g_filename_to_uri(absolute, NULL, NULL);
    g_autofree char *unlocked = g_strconcat(uri, "?immutable=1", NULL);
    sqlite3 *database = NULL;

    if (!check_file(path, error))
        return NULL;
    if (sqlite3_open_v2(unlocked, &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) != SQLITE_OK) {
        fail(error, "cannot open %s: %s. Copy it again.", path, sqlite3_errmsg(database));
        sqlite3_close(database);
        return NULL;
    }
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, TEXT_BYTES_LIMIT);
    sqlite3_exec(database, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);
    return database;
}

static const char *read_text(const struct rows *rows, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return names_string(rows->names, valid);
}

static bool read_word(const struct column *column, const char *text, unsigned *value)
{
    for (*value = 0; *value < column->words; ++*value) {
        if (g_strcmp0(column->word(*value), text) == 0)
            return true;
    }
    *value = 0;
    return !text;
}

static bool read_stack(const struct rows *rows, const char *text, struct stack *stack)
{
    json_auto_t *ids = json_loads(text ?: "[]", 0, NULL);

    if (!json_is_array(ids) || json_array_size(ids) > STACK_DEPTH_LIMIT)
        return false;
    stack->frames = g_new(const struct frame *, json_array_size(ids));
    for (; stack->depth < json_array_size(ids); stack->depth++) {
        guint64 id = json_integer_value(json_array_get(ids, stack->depth));

        if (id >= rows->frames->len)
            return false;
        stack->frames[stack->depth] = rows->frames->pdata[id];
    }
    return true;
}

/* SQLite gives NULL and 0 for a place of -1. */
static bool read_value(const struct rows *rows, sqlite3_stmt *select, int place, const struct column *column,
                       void *value)
{
    switch (column->type) {
    case COLUMN_U64:
        *(int64_t *)value = sqlite3_column_int64(select, place);
        return true;
    case COLUMN_INT:
        *(int *)value = sqlite3_column_int(select, place);
        return true;
    case COLUMN_BOOL:
        *(bool *)value = sqlite3_column_int(select, place);
        return true;
    case COLUMN_DOUBLE:
        *(double *)value = sqlite3_column_double(select, place);
        return fabs(*(double *)value) < LARGEST_REAL;
    case COLUMN_FLOAT:
        *(float *)value = (float)CLAMP(sqlite3_column_double(select, place), 0, LARGEST_REAL);
        return true;
    case COLUMN_WORD:
        return read_word(column, (const char *)sqlite3_column_text(select, place), value);
    case COLUMN_STACK:
        return read_stack(rows, (const char *)sqlite3_column_text(select, place), value);
    default:
        *(const char **)value = read_text(rows, (const char *)sqlite3_column_text(select, place));
        return *(const char **)value || column->type == COLUMN_TEXT;
    }
}

static int place_of(sqlite3_stmt *select, const char *name)
{
    int place = sqlite3_column_count(select) - 1;

    while (place >= 0 && g_strcmp0(sqlite3_column_name(select, place), name) != 0)
        place--;
    return place;
}

static bool read_row(const struct rows *rows, sqlite3_stmt *select, const struct table_schema *table,
                     const int *places, char *row)
{
    bool is_whole = true;

    memset(row, 0, table->row_bytes);
    for (int i = 0; table->columns[i].name && is_whole; i++)
        is_whole = read_value(rows, select, places[i], &table->columns[i], row + table->columns[i].offset);
    for (const struct column *column = table->columns; column->name && !is_whole; column++) {
        if (column->type == COLUMN_STACK)
            g_free(((struct stack *)(row + column->offset))->frames);
    }
    return is_whole;
}

bool rows_read(const struct rows *rows, const struct table_schema *table, row_visitor *visit, void *context)
{
    g_autofree char *query = g_strdup_printf("SELECT * FROM %s ORDER BY rowid", table->name);
    g_autofree char *row = g_malloc(table->row_bytes);
    int places[COLUMN_LIMIT] = {0}, jvm_at, owner_at, status;
    sqlite3_stmt *select;

    if (sqlite3_prepare_v2(rows->database, query, -1, &select, NULL) != SQLITE_OK)
        return g_str_has_prefix(sqlite3_errmsg(rows->database), "no such table");
    for (int i = 0; table->columns[i].name; i++)
        places[i] = place_of(select, table->columns[i].name);
    jvm_at = place_of(select, "jvm");
    owner_at = place_of(select, table->owner == OWNED_BY_DUMP ? "dump" : table->owner == OWNED_BY_HOLDER ? "holder" : table->number ?: "site");
    while ((status = sqlite3_step(select)) == SQLITE_ROW && read_row(rows, select, table, places, row) &&
           visit(context, sqlite3_column_int64(select, jvm_at), sqlite3_column_int64(select, owner_at), row))
        continue;
    sqlite3_finalize(select);
    return status == SQLITE_DONE;
}
