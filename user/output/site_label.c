#include "output/site_label.h"

#include "ledger/lines.h"

enum {
    LABEL_FRAMES = 8
};

char *site_label(const struct jvm_report *jvm, const struct site_report *site)
{
    struct stack stack = stack_from_new(site->origin);
    bool is_telling[STACK_DEPTH_LIMIT + 1] = {true};
    GString *label = g_string_new(NULL);
    guint own = stack_first_application_frame(&stack), spare = LABEL_FRAMES - 2;

    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct origin *other = g_array_index(jvm->sites, struct site_report, i).origin;
        struct stack theirs = stack_from_new(other);

        if (other->class_name == site->origin->class_name)
            is_telling[stack_first_difference(&stack, &theirs)] = true;
    }
    for (guint i = 0; i < stack.depth; i++) {
        const struct frame *frame = stack.frames[i];

        if (i == 0 || i == own || (is_telling[i] && spare && spare--))
            g_string_append_printf(label, "%s%s.%s:%d", i ? " < " : "", frame->class_name, frame->method,
                                   frame->line);
    }
    return g_string_free(label->len ? label : g_string_assign(label, "unknown"), false);
}
