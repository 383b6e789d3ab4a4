#include "capture/save.h"

#include <sqlite3.h>

#include "capture/schema.h"
#include "output/vocabulary.h"

struct saving {
    sqlite3 *database;
    GHashTable *inserts;   /* struct table_schema -> its statement */
    GHashTable *frame_ids; /* struct frame -> its number */
    bool with_objects;
};

struct keys {
    guint values[3];
    int count;
};

/* A database in memory fails only for want of memory, which GLib treats alike. */
static void must(const struct saving *saving, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE)
        g_error("cannot build the capture: %s", sqlite3_errmsg(saving->database));
}

static void create_table(struct saving *saving, const struct table_schema *table)
{
    static const char *const KEYS[] = {[OWNED_BY_NONE] = "",
                                       [OWNED_BY_JVM] = "jvm INTEGER, ",
                                       [OWNED_BY_SITE] = "jvm INTEGER, site INTEGER, ",
                                       [OWNED_BY_DUMP] = "jvm INTEGER, dump INTEGER, ",
                                       [OWNED_BY_HOLDER] = "jvm INTEGER, holder INTEGER, "};
    static const char *const TYPES[] = {
        [COLUMN_U64] = "INTEGER", [COLUMN_INT] = "INTEGER", [COLUMN_BOOL] = "INTEGER",
        [COLUMN_DOUBLE] = "REAL", [COLUMN_FLOAT] = "REAL",  [COLUMN_NAME] = "TEXT",
        [COLUMN_TEXT] = "TEXT",   [COLUMN_WORD] = "TEXT",   [COLUMN_STACK] = "TEXT"};
    g_autoptr(GString) create = g_string_new(NULL), insert = g_string_new(NULL);
    sqlite3_stmt *statement;

    g_string_printf(create, "CREATE TABLE %s (%s", table->name, KEYS[table->owner]);
    if (table->number)
        g_string_append_printf(create, "%s INTEGER, ", table->number);
    for (const struct column *column = table->columns; column->name; column++)
        g_string_append_printf(create, "%s %s%s", column->name, TYPES[column->type],
                               column[1].name ? ", " : ")");
    g_string_printf(insert, "INSERT INTO %s VALUES (?", table->name);
    for (const char *comma = create->str; (comma = strchr(comma + 1, ','));)
        g_string_append(insert, ", ?");
    g_string_append_c(insert, ')');
    must(saving, sqlite3_exec(saving->database, create->str, NULL, NULL, NULL));
    must(saving, sqlite3_prepare_v2(saving->database, insert->str, -1, &statement, NULL));
    g_hash_table_insert(saving->inserts, (gpointer)table, statement);
}

static void insert(struct saving *saving, const struct table_schema *table, struct keys keys,
                   const void *row);

static char *stack_json(struct saving *saving, const struct stack *stack)
{
    GString *json = g_string_new("[");

    for (guint i = 0; i < stack->depth; i++) {
        gpointer id;

        if (!g_hash_table_lookup_extended(saving->frame_ids, stack->frames[i], NULL, &id)) {
            id = GUINT_TO_POINTER(g_hash_table_size(saving->frame_ids));
            g_hash_table_insert(saving->frame_ids, (gpointer)stack->frames[i], id);
            insert(saving, &FRAMES_TABLE, (struct keys){{GPOINTER_TO_UINT(id)}, 1}, stack->frames[i]);
        }
        g_string_append_printf(json, i ? ",%u" : "%u", GPOINTER_TO_UINT(id));
    }
    return g_string_free(g_string_append_c(json, ']'), false);
}

static int bind(struct saving *saving, sqlite3_stmt *statement, int place, const struct column *column,
                const void *value)
{
    switch (column->type) {
    case COLUMN_U64:
        return sqlite3_bind_int64(statement, place, *(const int64_t *)value);
    case COLUMN_INT:
        return sqlite3_bind_int(statement, place, *(const int *)value);
    case COLUMN_BOOL:
        return sqlite3_bind_int(statement, place, *(const bool *)value);
    case COLUMN_DOUBLE:
        return sqlite3_bind_double(statement, place, *(const double *)value);
    case COLUMN_FLOAT:
        return sqlite3_bind_double(statement, place, *(const float *)value);
    case COLUMN_WORD:
        return sqlite3_bind_text(statement, place, column->word(*(const unsigned *)value), -1, SQLITE_STATIC);
    case COLUMN_STACK:
        return sqlite3_bind_text(statement, place, stack_json(saving, value), -1, g_free);
    default:
        return sqlite3_bind_text(statement, place, *(const char *const *)value, -1, SQLITE_STATIC);
    }
}

static void insert(struct saving *saving, const struct table_schema *table, struct keys keys, const void *row)
{
    sqlite3_stmt *statement = g_hash_table_lookup(saving->inserts, table);
    int place = 1;

    for (int i = 0; i < keys.count; i++)
        sqlite3_bind_int64(statement, place++, keys.values[i]);
    for (const struct column *column = table->columns; column->name; column++)
        must(saving, bind(saving, statement, place++, column, (const char *)row + column->offset));
    must(saving, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void insert_all(struct saving *saving, const struct table_schema *table, struct keys keys,
                       const GArray *rows)
{
    for (guint i = 0; i < rows->len; i++)
        insert(saving, table, keys, rows->data + i * table->row_bytes);
}

static void save_lists(struct saving *saving, enum owner_kind kind, struct keys keys, const void *owner)
{
    for (const struct list_schema *list = LISTS; list->table.name; list++) {
        const void *member = (const char *)owner + list->offset;
        const GArray *array;
        GArray points;

        if (list->table.owner != kind || (!saving->with_objects && g_str_equal(list->table.name, "objects")))
            continue;
        if (list->is_series)
            points = (GArray){(char *)((const struct series *)member)->points,
                              ((const struct series *)member)->length};
        array = list->is_series ? &points : *(GArray *const *)member;
        if (array)
            insert_all(saving, &list->table, keys, array);
    }
}

/* A site's number in the file is its rank. */
static void save_dumps(struct saving *saving, guint number, const struct jvm_report *jvm)
{
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < jvm->sites->len; i++)
        g_hash_table_insert(ranks, GINT_TO_POINTER(g_array_index(jvm->sites, struct site_report, i).index),
                            GUINT_TO_POINTER(i));
    for (guint i = 0; i < jvm->dumps->len; i++) {
        const struct heap_dump *dump = &g_array_index(jvm->dumps, struct heap_dump, i);

        insert(saving, &DUMPS_TABLE, (struct keys){{number, i}, 2}, dump);
        for (guint j = 0; j < dump->objects->len; j++) {
            struct tracked_object object = g_array_index(dump->objects, struct tracked_object, j);
            gpointer rank;

            if (!g_hash_table_lookup_extended(ranks, GINT_TO_POINTER(object.site), NULL, &rank))
                continue;
            object.site = GPOINTER_TO_INT(rank);
            insert(saving, &DUMP_OBJECTS_TABLE, (struct keys){{number, i}, 2}, &object);
        }
    }
}

static void save_survey(struct saving *saving, guint number, const struct heap_survey *survey)
{
    insert(saving, &SURVEYS_TABLE, (struct keys){{number}, 1}, survey);
    insert_all(saving, &SURVEY_CLASSES_TABLE, (struct keys){{number}, 1}, survey->classes);
    for (guint i = 0; i < survey->holders->len; i++) {
        const struct holder *holder = &g_array_index(survey->holders, struct holder, i);
        struct keys keys = {{number, i}, 2};

        insert(saving, &HOLDERS_TABLE, keys, holder);
        insert_all(saving, &HOLDER_STEPS_TABLE, keys, holder->path);
        insert_all(saving, &HOLDER_CLASSES_TABLE, keys, holder->classes);
        save_lists(saving, OWNED_BY_HOLDER, keys, holder);
    }
}

static void save_accounts(struct saving *saving, struct keys keys, const struct jvm_report *jvm)
{
    for (enum account_kind kind = FIRST_GAUGED_ACCOUNT; kind < ACCOUNTS; kind++)
        insert(saving, &ACCOUNTS_TABLE, keys,
               &(struct account_table_row){kind, jvm->gauges.accounts[kind], jvm->accounts[kind]});
    for (enum memory_part part = 0; part < MEMORY_PARTS; part++)
        insert(saving, &MEMORY_TABLE, keys,
               &(struct class_count){memory_part_word(part), jvm->gauges.memory[part]});
    for (enum resource resource = FIRST_RESOURCE; resource < RESOURCE_COUNT; resource++) {
        if (jvm->identity.untraced_because[resource])
            insert(saving, &UNTRACED_TABLE, keys,
                   &(struct untraced_row){resource, jvm->identity.untraced_because[resource]});
    }
    for (guint i = 0; i < TOTALS_SERIES; i++) {
        const struct series *series = totals_series(&jvm->totals, i);
        g_autofree char *name = totals_series_name(i);

        for (guint j = 0; j < series->length; j++)
            insert(saving, &TOTALS_TABLE, keys, &(struct total_row){name, series->points[j]});
    }
}

static void save_jvm(struct saving *saving, guint number, const struct jvm_report *jvm)
{
    struct keys keys = {{number}, 1};
    struct jvm_row row = {*jvm,
                          jvm->queue.finalizing_origin ? *jvm->queue.finalizing_origin : (struct origin){0}};

    row.jvm.objects_listed &= saving->with_objects;
    insert(saving, &JVMS_TABLE, keys, &row);
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        insert(saving, &LOSSES_TABLE, keys, &(struct class_count){loss_words(loss)->key, jvm->lost[loss]});
    save_accounts(saving, keys, jvm);
    save_lists(saving, OWNED_BY_JVM, keys, jvm);
    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);

        insert(saving, &SITES_TABLE, (struct keys){{number, i}, 2}, &(struct site_row){*site, *site->origin});
        save_lists(saving, OWNED_BY_SITE, (struct keys){{number, i}, 2}, site);
    }
    if (jvm->survey)
        save_survey(saving, number, jvm->survey);
    if (saving->with_objects)
        save_dumps(saving, number, jvm);
}

static void finalize_statement(gpointer statement)
{
    sqlite3_finalize(statement);
}

static void begin_saving(struct saving *saving)
{
    const struct table_schema *tables[] = {
        &OPTIONS_TABLE,        &JVMS_TABLE,    &LOSSES_TABLE,       &FRAMES_TABLE,
        &SITES_TABLE,          &DUMPS_TABLE,   &DUMP_OBJECTS_TABLE, &SURVEYS_TABLE,
        &SURVEY_CLASSES_TABLE, &HOLDERS_TABLE, &HOLDER_STEPS_TABLE, &HOLDER_CLASSES_TABLE,
        &ACCOUNTS_TABLE,       &MEMORY_TABLE,  &TOTALS_TABLE,       &UNTRACED_TABLE};
    g_autofree char *setup = g_strdup_printf(
        "PRAGMA journal_mode = OFF; PRAGMA application_id = %d; PRAGMA user_version = %d; BEGIN",
        CAPTURE_APPLICATION_ID, CAPTURE_VERSION);
    sqlite3_int64 no_limit = INT64_MAX;

    saving->inserts = g_hash_table_new_full(NULL, NULL, NULL, finalize_statement);
    saving->frame_ids = g_hash_table_new(NULL, NULL);
    must(saving, sqlite3_open(":memory:", &saving->database));
    /* This makes it one block of memory, which can be written without a copy. */
    must(saving, sqlite3_deserialize(saving->database, "main", NULL, 0, 0,
                                     SQLITE_DESERIALIZE_RESIZEABLE | SQLITE_DESERIALIZE_FREEONCLOSE));
    sqlite3_file_control(saving->database, "main", SQLITE_FCNTL_SIZE_LIMIT, &no_limit);
    must(saving, sqlite3_exec(saving->database, setup, NULL, NULL, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        create_table(saving, tables[i]);
    for (const struct list_schema *list = LISTS; list->table.name; list++)
        create_table(saving, &list->table);
}

static void write_database(FILE *out, const struct report *report, const struct format_options *options,
                           bool with_objects)
{
    struct saving saving = {.with_objects = with_objects};
    const unsigned char *bytes;
    sqlite3_int64 size;

    begin_saving(&saving);
    insert(&saving, &OPTIONS_TABLE, (struct keys){0},
           &(struct options_row){"jleakbpf " JLEAKBPF_VERSION, *options});
    for (guint i = 0; i < report->jvms->len; i++)
        save_jvm(&saving, i, &g_array_index(report->jvms, struct jvm_report, i));
    must(&saving, sqlite3_exec(saving.database, "COMMIT", NULL, NULL, NULL));
    bytes = sqlite3_serialize(saving.database, "main", &size, SQLITE_SERIALIZE_NOCOPY);
    fwrite(bytes, 1, size, out);
    g_hash_table_unref(saving.inserts);
    g_hash_table_unref(saving.frame_ids);
    sqlite3_close(saving.database);
}

void capture_write(FILE *out, const struct report *report, const struct format_options *options)
{
    write_database(out, report, options, true);
}

void capture_write_sites(FILE *out, const struct report *report, const struct format_options *options)
{
    write_database(out, report, options, false);
}
