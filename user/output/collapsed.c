#include "output/collapsed.h"

#include "output/holdings.h"
#include "output/page.h"
#include "output/stack_text.h"
#include "output/survey_slices.h"

static void append_name(GString *path, const char *name)
{
    g_autofree char *safe = page_escape(name);
    g_autoptr(GString) step = g_string_new(safe);

    g_string_replace(step, ";", "\\u003b", 0);
    /* flamegraph.pl would take a last word of digits for a count. */
    if (step->len && strchr("0123456789. ", step->str[step->len - 1]))
        g_string_replace(step, " ", "\\u0020", 0);
    g_string_append_printf(path, "%s%s", path->len ? ";" : "", step->str);
}

static char *site_path(const char *root, const struct site_report *site)
{
    GString *path = g_string_new(root);
    struct stack stack = holding_stack(site);

    if (stack.end != STACK_COMPLETE)
        append_name(path, CUT_STACK_NAME);
    for (guint i = stack.depth; i--;) {
        g_autofree char *frame = frame_text(stack.frames[i]);

        append_name(path, frame);
    }
    append_name(path, site->origin->class_name);
    return g_string_free(path, false);
}

static int compare_paths(gconstpointer left, gconstpointer right, G_GNUC_UNUSED gpointer unused)
{
    return strcmp(left, right);
}

static gboolean write_line(gpointer path, gpointer bytes, gpointer out)
{
    return fprintf(out, "%s %zu\n", (const char *)path, GPOINTER_TO_SIZE(bytes)) < 0;
}

static void add_bytes(GTree *bytes_by_path, char *path, uint64_t bytes)
{
    g_tree_insert(bytes_by_path, path,
                  GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_tree_lookup(bytes_by_path, path)) + bytes));
}

static void add_slice(void *bytes_by_path, const char *const *steps, guint count, const char *class_name,
                      struct amount amount)
{
    GString *path = g_string_new(NULL);

    for (guint i = 0; i < count; i++)
        append_name(path, steps[i]);
    append_name(path, class_name);
    add_bytes(bytes_by_path, g_string_free(path, false), amount.bytes);
}

/* Sites that differ only in their source or their own constructors share a line. */
static void write_jvm(FILE *out, const char *root, const struct jvm_report *jvm)
{
    g_autoptr(GTree) bytes_by_path = g_tree_new_full(compare_paths, NULL, g_free, NULL);

    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);

        if (held_bytes(site))
            add_bytes(bytes_by_path, site_path(root, site), held_bytes(site));
    }
    if (jvm->is_untraced)
        survey_each_slice(jvm->survey, add_slice, bytes_by_path);
    g_tree_foreach(bytes_by_path, write_line, out);
}

void collapsed_write_report(FILE *out, const struct report *report,
                            G_GNUC_UNUSED const struct format_options *options)
{
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);
        g_autofree char *root = g_strdup_printf("pid %d", jvm->identity.pid);

        write_jvm(out, report->jvms->len > 1 ? root : "", jvm);
    }
}
