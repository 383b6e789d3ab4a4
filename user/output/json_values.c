#include "output/json_values.h"

#include <math.h>

#include "output/vocabulary.h"

json_t *json_from_text(const char *text)
{
    if (!text)
        return json_null();

    g_autofree char *valid = g_utf8_make_valid(text, -1);

    return json_string_nocheck(valid);
}

json_t *json_take_text(char *text)
{
    g_autofree char *taken = text;

    return json_from_text(taken);
}

json_t *json_from_stack(const struct stack *stack)
{
    json_t *frames = json_array();

    for (guint i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        json_t *entry = json_object();

        json_object_set_new(entry, "class", json_from_text(frame->class_name));
        json_object_set_new(entry, "method", json_from_text(frame->method));
        json_object_set_new(entry, "file", json_from_text(frame->file));
        json_object_set_new(entry, "line", json_integer(frame->line));
        if (frame->kind != FRAME_JAVA)
            json_object_set_new(entry, "kind", json_string(frame_kind_word(frame->kind)));
        json_array_append_new(frames, entry);
    }
    return frames;
}

json_t *json_from_real(double value)
{
    return json_real(round(value * 1e6) / 1e6 + 0.0); /* the sum turns -0 into 0 */
}
