#include "graph/steps.h"

#include "ledger/heap_survey.h"

static void append_thread(GString *text, const struct root *root)
{
    const char *kind = root->is_virtual ? "virtual thread" : "thread";

    if (root->thread)
        g_string_append_printf(text, "%s \"%s\"", kind, root->thread);
    else
        g_string_append_printf(text, "an unnamed %s", kind);
}

static void append_root(GString *text, const struct root *root)
{
    static const char *const WORDS[ROOT_KINDS] = {
        [ROOT_CLASS] = "a class that is never unloaded",
        [ROOT_THREAD] = "",
        [ROOT_GLOBAL] = "a global reference of JNI code or the JVM",
        [ROOT_CLEANER] = CLEANER_REGISTRY,
        [ROOT_BUFFER_CLEANER] = (CLEANER_REGISTRY ", as direct buffers are"),
        [ROOT_LOCAL] = "a local variable of ",
        [ROOT_JNI_LOCAL] = "a JNI local reference of ",
        [ROOT_JVM] = "the JVM itself",
        [ROOT_SOFT] = "a soft reference",
        [ROOT_FINALIZER_QUEUE] = "the finalizer queue",
        [ROOT_FINALIZER] = "nothing strong but a Finalizer, which is not queued",
        [ROOT_WEAK] = "a weak or phantom reference",
    };

    g_string_append(text, WORDS[root->kind]);
    if (root->kind == ROOT_THREAD || root->kind == ROOT_LOCAL || root->kind == ROOT_JNI_LOCAL)
        append_thread(text, root);
    if (root->frame)
        g_string_append_printf(text, " in %s.%s", root->frame->class_name, root->frame->method);
}

char *step_text(const struct link *link)
{
    GString *text = g_string_new(NULL);
    const struct field *field = link->field;

    if (link->is_cut)
        g_string_append(text, link->from ? "... more steps" : "... too many paths to tell apart");
    else if (!field)
        append_root(text, link->root);
    else if (field->role == FIELD_CLASS)
        g_string_append(text, "its class");
    else if (field == &LIVE_ACTION)
        g_string_append(text, "the action for an object that is still held");
    else if (field == &SPENT_ACTION)
        g_string_append(text, "an action that has run");
    else
        g_string_printf(text, "%s%s.%s", field->role == FIELD_STATIC ? "static " : "", field->owner,
                        field->name);
    if (field && link->key)
        g_string_append_printf(text, ", for the ThreadLocal in %s.%s", link->key->owner, link->key->name);
    return g_string_free(text, false);
}
