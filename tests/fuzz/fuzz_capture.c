/* An input's first byte picks a use of the capture $FUZZ_CAPTURE: one only, as all of them together cost far
 * more than loading it. The rest is a list of edits: mostly to its cells, as damage to its pages seldom gets
 * past SQLite. */
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "capture/load.h"
#include "capture/schema.h"
#include "formats/formats.h"
#include "fuzzer.h"
#include "output/diff.h"
#include "output/metrics.h"
#include "output/whois.h"

enum {
    EDIT_LIMIT = 24,
    TOP = 100,
    WITH_CLASS_FILTER = 0x80, /* in the first byte */
};

enum use {
    USE_METRICS,
    USE_DIFF,
    USE_WHOIS,
    USE_FIRST_FORMAT
};

enum change {
    SET_SMALL,
    SET_INTEGER,
    SET_REAL,
    SET_EDGE,
    SET_TEXT,
    SET_KEY,
    DELETE_ROWS,
    DAMAGE_PAGE,
    CHANGE_COUNT
};

struct __attribute__((packed)) edit {
    uint16_t cell;
    uint8_t row, change;
    int64_t operand;
};

struct cell {
    const struct table_schema *table;
    const struct column *column;
};

static GArray *cells;
static char *seed, *edited_path;
static size_t seed_bytes;
static int edited_fd;
static GStrv endings;
static struct capture *original;
static FILE *sink;

static void add_cells(const struct table_schema *table)
{
    for (const struct column *column = table->columns; column->name; column++)
        g_array_append_vals(cells, &(struct cell){table, column}, 1);
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    const struct table_schema *tables[] = {&OPTIONS_TABLE,      &FRAMES_TABLE,       &JVMS_TABLE,
                                           &LOSSES_TABLE,       &SITES_TABLE,        &DUMPS_TABLE,
                                           &DUMP_OBJECTS_TABLE, &SURVEYS_TABLE,      &SURVEY_CLASSES_TABLE,
                                           &HOLDERS_TABLE,      &HOLDER_STEPS_TABLE, &HOLDER_CLASSES_TABLE};
    const char *path = fuzzer_setting("FUZZ_CAPTURE");
    g_autofree char *ending_list = format_endings();
    GError *error = NULL;

    cells = g_array_new(false, false, sizeof(struct cell));
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        add_cells(tables[i]);
    for (const struct list_schema *list = LISTS; list->table.name; list++)
        add_cells(&list->table);
    original = capture_load(path, NULL, &error);
    g_assert_no_error(error);
    g_assert_true(g_file_get_contents(path, &seed, &seed_bytes, NULL));
    edited_path = g_strconcat(path, ".edited", NULL);
    edited_fd = open(edited_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    endings = g_strsplit(ending_list, ", ", 0);
    sink = fopen("/dev/null", "we");
    return 0;
}

/* As SQL, to be freed by SQLite. */
static char *value_for(const struct column *column, struct edit edit)
{
    static const char *const EDGES[] = {"NULL",
                                        "0",
                                        "-1",
                                        "2147483647",
                                        "-2147483648",
                                        "9223372036854775807",
                                        "-9223372036854775808",
                                        "9e35",
                                        "-9e35",
                                        "1e-300",
                                        "''",
                                        "'[]'",
                                        "'[0,0,0]'",
                                        "printf('%.3000c', 'x')"};
    char text[sizeof(edit.operand) + 1] = "";
    double real;

    memcpy(text, &(int64_t){edit.operand}, sizeof(edit.operand));
    memcpy(&real, text, sizeof(real));
    if (column->type == COLUMN_WORD)
        return sqlite3_mprintf("%Q", column->word((uint8_t)edit.operand % column->words));
    if (column->type == COLUMN_STACK && edit.change != SET_EDGE)
        return sqlite3_mprintf("'[%d,%d]'", text[0] & 7, text[1] & 7);
    switch (edit.change) {
    case SET_INTEGER:
        return sqlite3_mprintf("%lld", (long long)edit.operand);
    case SET_REAL:
        return sqlite3_mprintf("%g", real);
    case SET_EDGE:
        return sqlite3_mprintf("%s", EDGES[(uint8_t)edit.operand % G_N_ELEMENTS(EDGES)]);
    case SET_TEXT:
        return sqlite3_mprintf("%Q", text);
    default:
        return sqlite3_mprintf("%d", (int8_t)edit.operand);
    }
}

/* One edit in four applies to every row. A verdict needs a doubt that goes with it. */
static void change_cells(sqlite3 *database, struct edit edit)
{
    struct cell cell = g_array_index(cells, struct cell, edit.cell % cells->len);
    const char *table = cell.table->name;
    const char *name = edit.change != SET_KEY ? cell.column->name : edit.cell & 1 ? "jvm" : "site";
    char *value = value_for(cell.column, edit);
    g_autofree char *action = edit.change == DELETE_ROWS
                                  ? g_strdup_printf("DELETE FROM %s", table)
                                  : g_strdup_printf("UPDATE %s SET \"%s\" = %s", table, name, value);
    g_autofree char *sql = g_strdup_printf(
        "%s WHERE %d OR rowid IN (SELECT rowid FROM %s LIMIT 1 OFFSET %d %% max(1, (SELECT count(*) FROM "
        "%s)));"
        "%s",
        action, edit.row % 4 == 0, table, edit.row / 4, table,
        g_str_equal(name, "verdict") ? "UPDATE sites SET unconfirmed_because = iif(verdict = 'unconfirmed', "
                                       "ifnull(unconfirmed_because, 'few_samples'), NULL)"
                                     : "");

    sqlite3_exec(database, sql, NULL, NULL, NULL);
    sqlite3_free(value);
}

static void write_edited(const struct edit *edits, size_t count)
{
    sqlite3 *database;
    sqlite3_int64 bytes;
    char *file = memcpy(sqlite3_malloc64(seed_bytes), seed, seed_bytes);

    sqlite3_open(":memory:", &database);
    sqlite3_deserialize(database, "main", (uint8_t *)file, seed_bytes, seed_bytes,
                        SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE);
    for (size_t i = 0; i < count; i++) {
        struct edit edit = edits[i];

        edit.change %= CHANGE_COUNT;
        if (edit.change != DAMAGE_PAGE)
            change_cells(database, edit);
    }
    file = (char *)sqlite3_serialize(database, "main", &bytes, SQLITE_SERIALIZE_NOCOPY);
    for (size_t i = 0; i < count; i++) {
        if (edits[i].change % CHANGE_COUNT == DAMAGE_PAGE)
            file[(uint64_t)edits[i].operand % bytes] = (char)edits[i].row;
    }
    /* Over the last one: ext4 sends a file to the disk each time it is emptied and written anew. */
    g_assert_true(pwrite(edited_fd, file, bytes, 0) == bytes && ftruncate(edited_fd, bytes) == 0);
    sqlite3_close(database);
}

static void use(const struct capture *capture, unsigned choice)
{
    struct object_query queries[] = {{.number = 1}, {.number = 0, .is_address = true}};

    choice %= USE_FIRST_FORMAT + g_strv_length(endings);
    switch (choice) {
    case USE_METRICS:
        metrics_write_report(sink, capture->report, &capture->options);
        break;
    case USE_DIFF:
        diff_write(sink, original->report, capture->report, TOP);
        diff_write(sink, capture->report, original->report, TOP);
        break;
    case USE_WHOIS:
        whois_write(sink, capture->report, queries, G_N_ELEMENTS(queries));
        whois_write_queued(sink, capture->report);
        break;
    default:
        format_for_path(endings[choice - USE_FIRST_FORMAT])->write(sink, capture->report, &capture->options);
    }
    report_has_suspect(capture->report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct class_filter *filter;
    struct capture *capture;

    if (!size)
        return 0;
    filter = data[0] & WITH_CLASS_FILTER ? class_filter_new((const char *[]){"*e", "No*", NULL}) : NULL;
    write_edited((const struct edit *)(data + 1), MIN((size - 1) / sizeof(struct edit), EDIT_LIMIT));
    capture = capture_load(edited_path, filter, NULL);
    if (capture)
        use(capture, data[0] & ~WITH_CLASS_FILTER);
    capture_free(capture);
    class_filter_free(filter);
    return 0;
}
