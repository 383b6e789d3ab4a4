#include "output/json_survey.h"

#include <math.h>

#include "output/json_values.h"
#include "output/vocabulary.h"

static json_t *classes_json(const GArray *classes)
{
    json_t *list = json_array();

    for (guint i = 0; i < classes->len; i++) {
        const struct class_amount *class = &g_array_index(classes, struct class_amount, i);

        json_array_append_new(list, json_pack("{so sI sI}", "class", json_from_text(class->class_name),
                                              "objects", (json_int_t) class->amount.objects, "bytes",
                                              (json_int_t) class->amount.bytes));
    }
    return list;
}

static void put_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *holder_json(const struct holder *holder)
{
    json_t *path = json_array(), *object = json_pack("{so}", "path", path);

    for (guint i = 0; i < holder->path->len; i++)
        json_array_append_new(path, json_from_text(g_array_index(holder->path, const char *, i)));
    json_object_set_new(object, "name", json_from_text(holder->name));
    json_object_set_new(object, "entries",
                        holder->entries ? json_integer((json_int_t)holder->entries) : json_null());
    put_count(object, "retained_bytes", holder->retained_bytes);
    put_count(object, "shared_bytes", holder->shared_bytes);
    json_object_set_new(object, "shares_with",
                        holder->shares_with ? json_integer(holder->shares_with) : json_null());
    put_count(object, "counted_bytes", holder->counted.bytes);
    put_count(object, "counted_objects", holder->counted.objects);
    json_object_set_new(object, "growth_bytes_per_second",
                        json_real(round(holder->growth_bytes_per_s) + 0.0));
    json_object_set_new(object, "verdict", json_string(verdict_word(holder->verdict)));
    json_object_set_new(object, "unconfirmed_because", json_from_text(doubt_words(holder->doubt)->key));
    json_object_set_new(object, "classes", classes_json(holder->classes));
    return object;
}

json_t *json_from_survey(const struct heap_survey *survey)
{
    json_t *object, *holders;

    if (!survey)
        return json_null();
    object = json_pack("{so}", "dump", json_from_text(survey->dump_name));
    put_count(object, "taken_unix_ms", survey->taken_unix_ms);
    put_count(object, "reachable_bytes", heap_survey_reachable(survey).bytes);
    put_count(object, "reachable_objects", heap_survey_reachable(survey).objects);
    put_count(object, "soft_bytes", survey->held[GRIP_SOFT].bytes);
    put_count(object, "finalizer_bytes", survey->held[GRIP_FINALIZER].bytes);
    put_count(object, "weak_bytes", survey->held[GRIP_WEAK].bytes);
    put_count(object, "weak_objects", survey->held[GRIP_WEAK].objects);
    json_object_set_new(object, "dumped_objects",
                        survey->dump_name ? json_integer((json_int_t)survey->dumped_objects) : json_null());
    put_count(object, "unreadable_references", survey->unreadable);
    holders = json_array();
    for (guint i = 0; i < survey->holders->len; i++)
        json_array_append_new(holders, holder_json(&g_array_index(survey->holders, struct holder, i)));
    json_object_set_new(object, "holders", holders);
    json_object_set_new(object, "classes", classes_json(survey->classes));
    return object;
}
