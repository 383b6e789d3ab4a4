#include "output/stack_text.h"

#include "output/page.h"
#include "output/quantity.h"

enum {
    SHOWN_WHOLE = 12,
    INNER_FRAMES = 6,
    APPLICATION_FRAMES = 4,
    DIFFERING_FRAMES = 2,
    OUTER_FRAMES = 2,
};

static char *java_frame_text(const struct frame *frame, const char *suffix)
{
    if (frame->line == LINE_NATIVE_METHOD)
        return g_strdup_printf("%s.%s(Native Method)%s", frame->class_name, frame->method, suffix);
    if (!frame->file || frame->line < 0)
        return g_strdup_printf("%s.%s(%s)%s", frame->class_name, frame->method,
                               frame->file ?: "Unknown Source", suffix);
    return g_strdup_printf("%s.%s(%s:%d)%s", frame->class_name, frame->method, frame->file, frame->line,
                           suffix);
}

char *frame_text(const struct frame *frame)
{
    switch (frame->kind) {
    case FRAME_UNKNOWN:
        return g_strdup("<unknown frame>");
    case FRAME_STUB:
        return g_strdup_printf("%s [stub]", frame->method);
    case FRAME_NATIVE:
        return g_strdup_printf("%s [%s]", frame->method, frame->class_name);
    default:
        return java_frame_text(frame, frame->kind == FRAME_HIDDEN ? " [hidden]" : "");
    }
}

static void show(bool *shown, guint depth, guint from, guint count)
{
    for (guint i = from; i < MIN(from + count, depth); i++)
        shown[i] = true;
}

/* The guess at the reader's own frame may be wrong, but the right one is the first under its root. */
static void show_roots(bool *shown, const struct stack *stack, bool (*is_left_out)(const char *class_name))
{
    for (guint i = 0; i < stack->depth; i++) {
        const char *name = stack->frames[i]->class_name;
        guint first = 0;

        while (!classes_share_root(stack->frames[first]->class_name, name))
            first++;
        shown[i] |= first == i && stack->frames[i]->kind == FRAME_JAVA && !is_left_out(name);
    }
}

static bool *choose_frames(const struct stack *stack, guint marked, const struct stack *others,
                           guint other_count)
{
    guint depth = stack->depth;
    bool *shown = g_new0(bool, depth);

    if (depth <= SHOWN_WHOLE) {
        show(shown, depth, 0, depth);
        return shown;
    }
    show(shown, depth, 0, INNER_FRAMES);
    show(shown, depth, marked, APPLICATION_FRAMES);
    if (marked > stack_first_application_frame(stack))
        shown[marked - 1] = true; /* what the reader's code called */
    show_roots(shown, stack, is_jdk_class);
    show(shown, depth, depth - OUTER_FRAMES, OUTER_FRAMES);
    for (guint i = 0; i < other_count; i++)
        show(shown, depth, stack_first_difference(stack, &others[i]), DIFFERING_FRAMES);
    for (guint i = 1; i + 1 < depth; i++)
        shown[i] |= shown[i - 1] && shown[i + 1]; /* a gap takes a line too */
    return shown;
}

/* Cuts packages to their initials, from the left, until the frame fits: o.a.catalina.core.StandardHost. */
static char *fitted_frame_text(const struct frame *frame, guint columns)
{
    g_autofree char *class_name = g_strdup(frame->class_name);
    struct frame shortened = *frame;

    shortened.class_name = class_name;
    for (char *package = class_name;;) {
        g_autofree char *raw = frame_text(&shortened);
        g_autofree char *safe = page_escape(raw);
        char *dot = strchr(package, '.');

        if (frame->kind == FRAME_NATIVE || !dot || dot == package || page_columns(safe) <= columns)
            return g_steal_pointer(&raw);
        package = g_utf8_next_char(package);
        memmove(package, dot, strlen(dot) + 1);
        package++;
    }
}

void frame_print(FILE *out, guint indent, const char *prefix, const struct frame *frame)
{
    g_autofree char *text = fitted_frame_text(frame, PAGE_COLUMNS - indent - strlen(prefix));
    g_autofree char *line = g_strconcat(prefix, text, NULL);

    page_print_unwrapped(out, indent, line);
}

static void print_frames(FILE *out, guint indent, const struct stack *stack, const bool *shown, guint marked)
{
    guint skipped = 0;

    for (guint i = 0; i < stack->depth; i++) {
        if (!shown[i]) {
            skipped++;
            continue;
        }
        if (skipped)
            page_print(out, indent, 0, "... %s", counted_text(skipped, "more frame").text);
        skipped = 0;
        frame_print(out, indent - strlen("> "), i == marked ? "> at " : "  at ", stack->frames[i]);
    }
}

void stack_print_own_part(FILE *out, guint indent, const struct jvm_report *jvm, const struct stack *stack,
                          guint frames)
{
    g_autofree bool *shown = g_new0(bool, stack->depth);
    guint marked = stack_marked_frame(jvm, stack);

    show(shown, stack->depth, 0, 1);
    show(shown, stack->depth, marked < stack->depth ? marked : 1, frames);
    show_roots(shown, stack, is_library_class);
    print_frames(out, indent, stack, shown, marked);
}

void stack_print(FILE *out, guint indent, const struct jvm_report *jvm, const struct stack *stack,
                 const struct stack *others, guint other_count)
{
    guint marked = stack_marked_frame(jvm, stack);
    g_autofree bool *shown = choose_frames(stack, marked, others, other_count);

    print_frames(out, indent, stack, shown, marked);
    if (stack->end == STACK_TOO_DEEP)
        page_print(out, indent, 0, "... stack cut at the depth limit of %d frames", STACK_DEPTH_LIMIT);
    else if (stack->end == STACK_BROKEN)
        page_print(out, indent, 0,
                   stack->depth ? "... stack cut: the outer frames could not be read"
                                : "(the stack could not be read)");
    else if (!stack->depth)
        page_print(out, indent, 0, "(no Java frames)");
}
