#include "output/site_label.h"

#include "ledger/lines.h"
#include "ledger/own_code.h"
#include "output/stack_text.h"

enum {
    LABEL_FRAMES = 8
};

void frame_label_append(GString *label, const struct frame *frame)
{
    if ((frame->kind != FRAME_JAVA && frame->kind != FRAME_HIDDEN) || frame->line == LINE_NATIVE_METHOD) {
        g_autofree char *text = frame_text(frame);

        g_string_append(label, text);
        return;
    }
    g_string_append_printf(label, "%s.%s", frame->class_name, frame->method);
    if (frame->line >= 0)
        g_string_append_printf(label, ":%d", frame->line);
}

char *site_label(const struct jvm_report *jvm, const struct site_report *site)
{
    struct stack stack = stack_from_new(site->origin);
    bool is_telling[STACK_DEPTH_LIMIT + 1] = {true};
    GString *label = g_string_new(NULL);
    guint own = stack_marked_frame(jvm, &stack), spare = LABEL_FRAMES - 2;

    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct origin *other = g_array_index(jvm->sites, struct site_report, i).origin;
        struct stack theirs = stack_from_new(other);

        if (other->class_name == site->origin->class_name)
            is_telling[stack_first_difference(&stack, &theirs)] = true;
    }
    for (guint i = 0; i < stack.depth; i++) {
        if (i == 0 || i == own || (is_telling[i] && spare && spare--))
            frame_label_append(g_string_append(label, i ? " < " : ""), stack.frames[i]);
    }
    return g_string_free(label->len ? label : g_string_assign(label, "unknown"), false);
}
