#include "output/html/holders.h"

#include "output/html/values.h"
#include "output/vocabulary.h"

/* A list of [name, objects, bytes]. */
static json_t *classes_json(const GArray *classes, struct name_table *names)
{
    json_t *list = json_array();

    for (guint i = 0; i < classes->len; i++) {
        const struct class_amount *row = &g_array_index(classes, struct class_amount, i);

        json_array_append_new(list,
                              json_pack("[oII]", name_json(names, row->class_name),
                                        (json_int_t)row->amount.objects, (json_int_t)row->amount.bytes));
    }
    return list;
}

static json_t *holder_json(const struct holder *holder, struct name_table *names)
{
    json_t *path = json_array();
    json_t *object =
        json_pack("{so ss sI sI sI so}", "path", path, "verdict", verdict_word(holder->verdict), "retained",
                  (json_int_t)holder->retained_bytes, "shared", (json_int_t)holder->shared_bytes, "counted",
                  (json_int_t)holder->counted.bytes, "classes", classes_json(holder->classes, names));

    for (guint i = 0; i < holder->path->len; i++)
        json_array_append_new(path, name_json(names, g_array_index(holder->path, const char *, i)));
    put_name(object, "name", names, holder->name);
    put_name(object, "doubt", names, doubt_words(holder->doubt)->cause);
    put_count(object, "entries", (json_int_t)holder->entries);
    put_count(object, "sharesWith", holder->shares_with);
    put_count(object, "growth", llround(holder->growth_bytes_per_s * 60));
    return object;
}

json_t *html_survey(const struct heap_survey *survey, struct name_table *names)
{
    json_t *holders = json_array();
    json_t *object =
        json_pack("{so so sI sI}", "holders", holders, "classes", classes_json(survey->classes, names),
                  "strong", (json_int_t)survey->held[GRIP_STRONG].bytes, "objects",
                  (json_int_t)heap_survey_reachable(survey).objects);

    for (guint rank = 1; heap_survey_holder(survey, rank); rank++)
        json_array_append_new(holders, holder_json(heap_survey_holder(survey, rank), names));
    put_name(object, "dump", names, survey->dump_name);
    put_count(object, "soft", (json_int_t)survey->held[GRIP_SOFT].bytes);
    put_count(object, "finalizer", (json_int_t)survey->held[GRIP_FINALIZER].bytes);
    put_count(object, "weak", (json_int_t)survey->held[GRIP_WEAK].bytes);
    put_count(object, "unreadable", (json_int_t)survey->unreadable);
    put_count(object, "omitsUnmounted", survey->omits_unmounted);
    return object;
}
