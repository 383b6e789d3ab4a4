#include "heapdump/path_text.h"

#include "output/page.h"
#include "output/quantity.h"
#include "output/stack_text.h"

static void append_thread(GString *line, const struct dump_thread *thread)
{
    const char *kind = thread && thread->is_virtual ? "virtual thread" : "thread";

    if (thread && thread->name && *thread->name)
        g_string_append_printf(line, "%s \"%s\"", kind, thread->name);
    else
        g_string_append_printf(line, "an unnamed %s", kind);
}

static void append_root(GString *line, const struct shape *first, const struct dump_thread *thread)
{
    static const char *const WORDS[ROOT_KIND_COUNT] = {
        [ROOT_THREAD] = "",
        [ROOT_CLASS] = "a class that is never unloaded",
        [ROOT_LOCAL] = "a local variable of ",
        [ROOT_JNI_LOCAL] = "a JNI local reference of ",
        [ROOT_GLOBAL] = "a global reference of JNI code or the JVM",
        [ROOT_OTHER] = "the JVM itself",
        [ROOT_FINALIZER_QUEUE] = "the finalizer queue",
        [ROOT_FINALIZER] = "nothing strong but a Finalizer, which is not queued",
    };
    enum root_kind kind = first->root->kind;
    guint threads = first->threads ? g_hash_table_size(first->threads) : 0;

    g_string_append(line, WORDS[kind]);
    if (kind != ROOT_THREAD && kind != ROOT_LOCAL && kind != ROOT_JNI_LOCAL)
        return;
    append_thread(line, thread);
    if (threads > 1)
        g_string_append_printf(line, " (one of %s such threads)", count_text(threads).text);
}

/* The static field or thread-local that is nearest to the objects says more than the root. */
static void append_holder(GString *line, const struct path *path, const struct shape *first)
{
    for (const struct shape *step = path->shape; step; step = step->before) {
        const struct dump_field *field = step->field;

        if (field && field->is_static && field->name[0] != '<') {
            g_string_append_printf(line, "the static field %s.%s", field->owner->name, field->name);
            if (step->before == first && first->root->kind == ROOT_CLASS)
                return;
            g_string_append(line, ", whose class is held by ");
            break;
        }
        if (is_thread_local_value(field)) {
            g_string_append(line, first->root->kind == ROOT_THREAD ? "a thread-local of "
                                                                   : "a thread-local, by way of ");
            break;
        }
    }
    append_root(line, first, path->thread);
}

static void print_root(FILE *out, guint indent, const struct root *root)
{
    if (root->frame)
        frame_print(out, indent, "in ", root->frame);
    if (root->kind == ROOT_FINALIZER_QUEUE || root->kind == ROOT_FINALIZER) {
        page_print(out, indent, 0, "static java.lang.ref.Finalizer.%s",
                   root->kind == ROOT_FINALIZER ? "unfinalized" : "queue");
        page_print(out, indent, 0, "-> java.lang.ref.Finalizer.referent");
    }
}

static void print_field(FILE *out, guint indent, const struct shape *step)
{
    const struct dump_field *field = step->field;
    bool begins = step->before->kind == STEP_ROOT && step->before->root->kind == ROOT_CLASS;
    g_autoptr(GString) line = g_string_new(begins ? "" : "-> ");

    if (field == &field->owner->element)
        g_string_append_printf(line, "an element of %s", field->owner->name);
    else
        g_string_append_printf(line, "%s%s.%s", field->is_static ? "static " : "", field->owner->name,
                               field->name);
    if (step->other_end)
        g_string_append_printf(line, " or .%s", step->other_end->name);
    if (step->key)
        g_string_append_printf(line, ", for the ThreadLocal in %s.%s", step->key->owner->name,
                               step->key->name);
    if (step->recurs)
        g_string_append(line, " (recursive: shown once)");
    page_print(out, indent, 5, "%s", line->str);
}

static void print_links(FILE *out, guint indent, const struct shape *step)
{
    g_autoptr(GString) line = g_string_new(NULL);

    for (guint i = 0; i < SHAPE_LINKS && step->links[i]; i++)
        g_string_append_printf(line, "%s.%s", i ? " or " : step->links[i]->owner->name, step->links[i]->name);
    if (line->len)
        page_print(out, indent, 5, "-> %s, any number of times", line->str);
}

static void print_steps(FILE *out, guint indent, const struct shape *step)
{
    if (!step->before) {
        print_root(out, indent, step->root);
    } else {
        print_steps(out, indent, step->before);
        if (step->kind == STEP_FIELD)
            print_field(out, indent, step);
        else
            page_print(out, indent, 0, "-> %s", step->kind == STEP_CLASS ? "its class" : "... more steps");
    }
    print_links(out, indent, step);
}

void path_print(FILE *out, guint indent, const struct path *path, uint32_t tracked)
{
    g_autoptr(GString) holder = g_string_new(NULL);

    append_holder(holder, path, shape_root(path->shape));
    page_print(out, indent, 4, "%s of %s held by %s:", count_text(path->count).text, count_text(tracked).text,
               holder->str);
    print_steps(out, indent + 2, path->shape);
    page_print(out, indent + 2, 5, "= %s", path->class_name);
}
