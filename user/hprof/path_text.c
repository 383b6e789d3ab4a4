#include "hprof/path_text.h"

#include "graph/steps.h"
#include "output/page.h"
#include "output/quantity.h"
#include "output/stack_text.h"

static bool is_static(const struct link *link)
{
    return link->field && link->field->role == FIELD_STATIC;
}

/* The static field or thread-local that is nearest to the objects says more than the root. */
static void append_holder(GString *line, const struct link *last)
{
    const struct link *first = link_root(last);
    struct root root = first->field || first->is_cut ? (struct root){0} : *first->root;
    g_autofree char *root_text = NULL;

    for (const struct link *link = last; link; link = link_above(link)) {
        if (is_static(link)) {
            g_string_append_printf(line, "the static field %s.%s", link->field->owner, link->field->name);
            if (link == first)
                return;
            g_string_append(line, ", whose class is held by ");
            break;
        }
        if (link->field && link->field->role == FIELD_KEYED) {
            g_string_append(line,
                            root.kind == ROOT_THREAD ? "a thread-local of " : "a thread-local, by way of ");
            break;
        }
    }
    root.frame = NULL;
    root_text = step_text(first->field || first->is_cut ? first : &(struct link){.root = &root});
    g_string_append(line, root_text);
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

static void print_steps(FILE *out, guint indent, const struct node *node)
{
    const struct link *link = node->via;
    g_autofree char *step = step_text(link);

    if (link->from)
        print_steps(out, indent, link->from);
    if (link->field || link->is_cut)
        page_print(out, indent, 5, "%s%s%s", link->from ? "-> " : "", step,
                   link->recurs ? " (recursive: shown once)" : "");
    else
        print_root(out, indent, link->root);
    if (link->field && link->nodes[0] != node && kind_has_elements(link->nodes[0]->kind))
        page_print(out, indent, 5, "-> an element of %s", link->nodes[0]->kind->name);
    if (link->chain && kind_extends(node->kind, link->chain->declarer))
        page_print(out, indent, 5, "-> %s.%s, any number of times", link->chain->owner, link->chain->name);
}

void path_print(FILE *out, guint indent, const struct node *node, uint32_t count, uint32_t tracked)
{
    g_autoptr(GString) holder = g_string_new(NULL);

    append_holder(holder, node->via);
    page_print(out, indent, 4, "%s of %s held by %s:", count_text(count).text, count_text(tracked).text,
               holder->str);
    print_steps(out, indent + 2, node);
    page_print(out, indent + 2, 5, "= %s", node->kind->name);
}
