#include "capture/load.h"

#include "capture/rows.h"
#include "output/vocabulary.h"

enum {
    SERIES_POINT_LIMIT = 4096
};

struct loading {
    struct capture *capture;
    struct rows rows;
    const struct list_schema *list; /* being read */
};

static struct jvm_report *jvm_at(const struct loading *loading, guint64 number)
{
    GArray *jvms = loading->capture->report->jvms;

    return number < jvms->len ? &g_array_index(jvms, struct jvm_report, number) : NULL;
}

static const struct origin *keep_origin(struct loading *loading, const struct origin *origin)
{
    struct origin *kept = g_memdup2(origin, sizeof(*origin));

    g_ptr_array_add(loading->capture->origins, kept);
    return kept;
}

static bool add_options(void *context, G_GNUC_UNUSED guint64 jvm, G_GNUC_UNUSED guint64 owner, void *row)
{
    ((struct loading *)context)->capture->options = ((struct options_row *)row)->options;
    return true;
}

static bool add_frame(void *context, G_GNUC_UNUSED guint64 jvm, guint64 number, void *row)
{
    struct rows *rows = &((struct loading *)context)->rows;

    g_ptr_array_add(rows->frames, (gpointer)names_frame(rows->names, *(struct frame *)row));
    return number + 1 == rows->frames->len;
}

static bool add_jvm(void *context, guint64 number, G_GNUC_UNUSED guint64 owner, void *data)
{
    struct loading *loading = context;
    struct jvm_row *row = data;
    const struct origin *finalizing = keep_origin(loading, &row->finalizing);

    row->jvm.queue.finalizing_origin = finalizing->class_name ? finalizing : NULL;
    row->jvm.sites = g_array_new(false, false, sizeof(struct site_report));
    row->jvm.dumps = dumps_new();
    for (enum account_kind kind = 0; kind < ACCOUNTS; kind++)
        row->jvm.accounts[kind].verdict = VERDICT_OK;
    for (const struct list_schema *list = LISTS; list->table.name; list++) {
        if (list->table.owner == OWNED_BY_JVM && !list->is_series)
            *(GArray **)((char *)&row->jvm + list->offset) = g_array_new(false, false, list->table.row_bytes);
    }
    g_array_append_val(loading->capture->report->jvms, row->jvm);
    return number + 1 == loading->capture->report->jvms->len &&
           (uint64_t)row->jvm.identity.attached_unix_ms <= LATEST_UNIX_MS;
}

static bool add_loss(void *context, guint64 number, G_GNUC_UNUSED guint64 owner, void *data)
{
    struct jvm_report *jvm = jvm_at(context, number);
    const struct class_count *row = data;

    for (enum loss loss = 0; jvm && loss < LOSS_COUNT; loss++) {
        if (g_str_equal(loss_words(loss)->key, row->class_name))
            jvm->lost[loss] = row->count;
    }
    return jvm;
}

static bool add_site(void *context, guint64 number, guint64 rank, void *data)
{
    struct jvm_report *jvm = jvm_at(context, number);
    struct site_row *row = data;

    row->site.origin = keep_origin(context, &row->origin);
    row->site.index = (int)rank;
    if (!jvm || rank != jvm->sites->len ||
        (row->site.verdict == VERDICT_UNCONFIRMED) != (row->site.doubt != DOUBT_NONE))
        return false;
    g_array_append_val(jvm->sites, row->site);
    return true;
}

static bool add_dump(void *context, guint64 number, guint64 dump_number, void *data)
{
    struct jvm_report *jvm = jvm_at(context, number);
    struct heap_dump *dump = data;

    if (!jvm || dump_number != jvm->dumps->len)
        return false;
    dump->objects = g_array_new(false, false, sizeof(struct tracked_object));
    g_array_append_vals(jvm->dumps, dump, 1);
    return true;
}

static bool add_dump_object(void *context, guint64 number, guint64 dump, void *object)
{
    struct jvm_report *jvm = jvm_at(context, number);

    return jvm && dump < jvm->dumps->len &&
           (guint)((struct tracked_object *)object)->site < jvm->sites->len &&
           g_array_append_vals(g_array_index(jvm->dumps, struct heap_dump, dump).objects, object, 1);
}

static struct heap_survey *survey_at(const struct loading *loading, guint64 number)
{
    return jvm_at(loading, number) ? jvm_at(loading, number)->survey : NULL;
}

static bool add_survey(void *context, guint64 number, G_GNUC_UNUSED guint64 owner, void *data)
{
    struct jvm_report *jvm = jvm_at(context, number);
    struct heap_survey *row = data;

    if (!jvm || jvm->survey)
        return false;
    jvm->survey = heap_survey_new();
    row->classes = jvm->survey->classes;
    row->holders = jvm->survey->holders;
    *jvm->survey = *row;
    return (uint64_t)row->taken_unix_ms <= LATEST_UNIX_MS;
}

static bool add_survey_class(void *context, guint64 number, G_GNUC_UNUSED guint64 owner, void *row)
{
    return survey_at(context, number) && g_array_append_vals(survey_at(context, number)->classes, row, 1);
}

static bool add_holder(void *context, guint64 number, guint64 rank, void *row)
{
    struct heap_survey *survey = survey_at(context, number);

    return survey && rank == survey->holders->len && heap_survey_add_holder(survey, *(struct holder *)row);
}

static struct holder *holder_at(const struct loading *loading, guint64 number, guint64 rank)
{
    struct heap_survey *survey = survey_at(loading, number);

    return survey && rank < survey->holders->len ? &g_array_index(survey->holders, struct holder, rank)
                                                 : NULL;
}

static bool add_holder_step(void *context, guint64 number, guint64 rank, void *row)
{
    struct holder *holder = holder_at(context, number, rank);

    return holder && holder->path->len < STACK_DEPTH_LIMIT && g_array_append_vals(holder->path, row, 1);
}

static bool add_holder_class(void *context, guint64 number, guint64 rank, void *row)
{
    struct holder *holder = holder_at(context, number, rank);

    return holder && g_array_append_vals(holder->classes, row, 1);
}

static bool add_point(struct series *series, const struct point *point)
{
    if (series->length == SERIES_POINT_LIMIT || point->time_s < series_last(series).time_s)
        return false;
    series->points = g_renew(struct point, series->points, series->length + 1);
    series->points[series->length++] = *point;
    return true;
}

static bool add_account(void *context, guint64 number, G_GNUC_UNUSED guint64 owner, void *data)
{
    struct jvm_report *jvm = jvm_at(context, number);
    const struct account_table_row *row = data;

    if (!jvm || row->ruling.verdict == VERDICT_BACKLOG)
        return false;
    jvm->gauges.accounts[row->kind] = row->allowance;
    jvm->accounts[row->kind] = row->ruling;
    return true;
}

static bool add_memory(void *context, guint64 number, G_GNUC_UNUSED guint64 owner, void *data)
{
    struct jvm_report *jvm = jvm_at(context, number);
    const struct class_count *row = data;

    for (enum memory_part part = 0; jvm && part < MEMORY_PARTS; part++) {
        if (g_str_equal(memory_part_word(part), row->class_name))
            jvm->gauges.memory[part] = row->count;
    }
    return jvm;
}

static bool add_untraced(void *context, guint64 number, G_GNUC_UNUSED guint64 owner, void *data)
{
    struct jvm_report *jvm = jvm_at(context, number);
    const struct untraced_row *row = data;

    if (jvm)
        jvm->identity.untraced_because[row->resource] = row->because;
    return jvm;
}

static bool add_total(void *context, guint64 number, G_GNUC_UNUSED guint64 owner, void *data)
{
    struct jvm_report *jvm = jvm_at(context, number);
    const struct total_row *row = data;

    for (guint i = 0; jvm && i < TOTALS_SERIES; i++) {
        g_autofree char *name = totals_series_name(i);

        if (g_strcmp0(name, row->name) == 0)
            return add_point(totals_series(&jvm->totals, i), &row->point);
    }
    return jvm;
}

static char *owner_at(const struct loading *loading, guint64 number, guint64 rank)
{
    struct jvm_report *jvm = jvm_at(loading, number);

    if (!jvm || loading->list->table.owner == OWNED_BY_JVM)
        return (char *)jvm;
    if (loading->list->table.owner == OWNED_BY_HOLDER)
        return (char *)holder_at(loading, number, rank);
    return rank < jvm->sites->len ? (char *)report_site(jvm, rank) : NULL;
}

static bool add_to_list(void *context, guint64 number, guint64 rank, void *row)
{
    const struct list_schema *list = ((struct loading *)context)->list;
    char *owner = owner_at(context, number, rank);
    void *member;

    if (!owner)
        return false;
    member = owner + list->offset;
    if (list->is_series)
        return add_point(member, row);
    if (!*(GArray **)member)
        *(GArray **)member = g_array_new(false, false, list->table.row_bytes);
    return g_array_append_vals(*(GArray **)member, row, 1);
}

/* The name of the first table that is damaged, or NULL. */
static const char *read_tables(struct loading *loading)
{
    const struct {
        const struct table_schema *table;
        row_visitor *visit;
    } steps[] = {
        {&OPTIONS_TABLE, add_options},
        {&FRAMES_TABLE, add_frame},
        {&JVMS_TABLE, add_jvm},
        {&LOSSES_TABLE, add_loss},
        {&ACCOUNTS_TABLE, add_account},
        {&MEMORY_TABLE, add_memory},
        {&UNTRACED_TABLE, add_untraced},
        {&TOTALS_TABLE, add_total},
        {&SITES_TABLE, add_site},
        {&DUMPS_TABLE, add_dump},
        {&DUMP_OBJECTS_TABLE, add_dump_object},
        {&SURVEYS_TABLE, add_survey},
        {&SURVEY_CLASSES_TABLE, add_survey_class},
        {&HOLDERS_TABLE, add_holder},
        {&HOLDER_STEPS_TABLE, add_holder_step},
        {&HOLDER_CLASSES_TABLE, add_holder_class},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (!rows_read(&loading->rows, steps[i].table, steps[i].visit, loading))
            return steps[i].table->name;
    }
    for (loading->list = LISTS; loading->list->table.name; loading->list++) {
        if (!rows_read(&loading->rows, &loading->list->table, add_to_list, loading))
            return loading->list->table.name;
    }
    for (guint i = 0; jvm_at(loading, i); i++) {
        if (jvm_at(loading, i)->is_untraced && !survey_at(loading, i))
            return SURVEYS_TABLE.name;
        for (enum examiner examiner = 0; examiner < EXAMINERS; examiner++) {
            if (jvm_at(loading, i)->moments[examiner]->len > TIMELINE_MAX)
                return LISTS[examiner].table.name;
        }
    }
    return loading->capture->options.top ? NULL : OPTIONS_TABLE.name;
}

static void free_origin(gpointer origin)
{
    g_free(((struct origin *)origin)->stack.frames);
    g_free(origin);
}

struct capture *capture_load(const char *path, const struct class_filter *filter, GError **error)
{
    sqlite3 *database = rows_open_database(path, error);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(Capture) capture = NULL;
    const char *damaged;

    if (!database)
        return NULL;
    capture = g_new(struct capture, 1);
    *capture = (struct capture){report_new(), .names = names_new(),
                                .origins = g_ptr_array_new_with_free_func(free_origin)};
    damaged = read_tables(&(struct loading){capture, {database, capture->names, frames}, NULL});
    sqlite3_close(database);
    if (damaged) {
        fail(error, "%s is damaged in its table \"%s\". Copy it again from where it was written.", path,
             damaged);
        return NULL;
    }
    for (guint i = 0; i < capture->report->jvms->len; i++)
        report_restore_jvm(&g_array_index(capture->report->jvms, struct jvm_report, i), filter);
    return g_steal_pointer(&capture);
}

void capture_free(struct capture *capture)
{
    if (!capture)
        return;
    report_free(capture->report);
    g_ptr_array_unref(capture->origins);
    names_free(capture->names);
    g_free(capture);
}
