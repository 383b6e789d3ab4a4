#include "ledger/heap_survey.h"

#include "base/hash.h"

#define MISSED_HOLDER_BYTES 1e6
#define MISSED_HOLDER_SHARE 0.02 /* of the heap */

static void clear_holder(gpointer data)
{
    struct holder *holder = data;

    g_array_unref(holder->path);
    g_array_unref(holder->classes);
    g_clear_pointer(&holder->levels, g_array_unref);
}

static void clear_survey(gpointer data)
{
    struct heap_survey *survey = data;

    g_array_unref(survey->classes);
    g_array_unref(survey->holders);
}

struct heap_survey *heap_survey_new(void)
{
    struct heap_survey *survey = g_atomic_rc_box_new0(struct heap_survey);

    survey->classes = g_array_new(false, false, sizeof(struct class_amount));
    survey->holders = g_array_new(false, false, sizeof(struct holder));
    g_array_set_clear_func(survey->holders, clear_holder);
    return survey;
}

struct heap_survey *heap_survey_ref(struct heap_survey *survey)
{
    return survey ? g_atomic_rc_box_acquire(survey) : NULL;
}

void heap_survey_unref(struct heap_survey *survey)
{
    if (survey)
        g_atomic_rc_box_release_full(survey, clear_survey);
}

struct heap_survey *heap_survey_copy(const struct heap_survey *survey)
{
    struct heap_survey *copy = g_atomic_rc_box_new(struct heap_survey);

    *copy = *survey;
    g_array_ref(copy->classes);
    copy->holders = g_array_copy(survey->holders);
    g_array_set_clear_func(copy->holders, clear_holder);
    for (guint i = 1; i <= copy->holders->len; i++) {
        g_array_ref(heap_survey_holder(copy, i)->path);
        g_array_ref(heap_survey_holder(copy, i)->classes);
        heap_survey_holder(copy, i)->levels = NULL;
    }
    return copy;
}

static void intern_classes(GArray *classes, struct names *names)
{
    for (guint i = 0; i < classes->len; i++) {
        struct class_amount *class = &g_array_index(classes, struct class_amount, i);

        class->class_name = names_string(names, class->class_name);
    }
}

void heap_survey_intern(struct heap_survey *survey, struct names *names)
{
    intern_classes(survey->classes, names);
    for (guint i = 1; i <= survey->holders->len; i++) {
        struct holder *holder = heap_survey_holder(survey, i);

        intern_classes(holder->classes, names);
        holder->name = names_string(names, holder->name);
        for (const char **step = (const char **)holder->path->data;
             step < (const char **)holder->path->data + holder->path->len; step++)
            *step = names_string(names, *step);
    }
}

/* Threads' numbers, and those in the names of lambdas and proxies, differ from one time to the next. */
char *holder_key(const struct holder *holder)
{
    static GRegex *numbers;
    g_autoptr(GString) path = g_string_new(NULL);

    if (g_once_init_enter(&numbers))
        g_once_init_leave(
            &numbers,
            g_regex_new("(?<=[$/]|\\$Proxy)(0x[0-9a-f]+|[0-9]+)(?=[./])|[0-9]+(?=[^\"\n]{0,256}\"( in |\n))",
                        G_REGEX_RAW, 0, NULL));
    for (guint i = 0; i < MIN(holder->naming_steps, holder->path->len); i++)
        g_string_append_printf(path, "%s\n", g_array_index(holder->path, const char *, i));
    return g_regex_replace_literal(numbers, path->str, -1, 0, "*", 0, NULL) ?: g_strdup(path->str);
}

static GHashTable *bytes_by_key(const struct heap_survey *survey)
{
    GHashTable *bytes = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);

    for (guint rank = 1; heap_survey_holder(survey, rank); rank++) {
        char *key = holder_key(heap_survey_holder(survey, rank));

        g_hash_table_replace(bytes, key,
                             GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(bytes, key)) +
                                              heap_survey_holder(survey, rank)->counted.bytes));
    }
    return bytes;
}

bool heap_survey_may_be_torn(const struct heap_survey *survey, const struct heap_survey *earlier)
{
    double before = (double)earlier->held[GRIP_STRONG].bytes,
           fall = before - (double)survey->held[GRIP_STRONG].bytes;
    g_autoptr(GHashTable) now = bytes_by_key(survey), then = bytes_by_key(earlier);
    GHashTableIter iterator;
    gpointer key, had;

    g_hash_table_iter_init(&iterator, then);
    while (g_hash_table_iter_next(&iterator, &key, &had)) {
        double left = (double)GPOINTER_TO_SIZE(g_hash_table_lookup(now, key)),
               loss = (double)GPOINTER_TO_SIZE(had) - left;

        if (loss > MAX(MISSED_HOLDER_BYTES, MISSED_HOLDER_SHARE * before) &&
            (left ? fall < loss / 2 : fall > loss / 2))
            return true;
    }
    return false;
}

struct holder *heap_survey_add_holder(struct heap_survey *survey, struct holder holder)
{
    holder.path = g_array_new(false, false, sizeof(const char *));
    holder.classes = g_array_new(false, false, sizeof(struct class_amount));
    g_array_append_val(survey->holders, holder);
    return &g_array_index(survey->holders, struct holder, survey->holders->len - 1);
}

struct amount heap_survey_reachable(const struct heap_survey *survey)
{
    struct amount sum = {0};

    for (enum grip grip = 0; grip < GRIP_WEAK; grip++)
        amount_add(&sum, survey->held[grip]);
    return sum;
}
