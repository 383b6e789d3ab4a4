#include "accounts/parts.h"

#include "target/descriptors.h"

enum {
    LISTED_PARTS = 8,
    MOST_PARTS = 256,
    MOST_LOOKS = 4096,
};

static void add_part(GArray *parts, struct account_part part)
{
    for (guint i = 0; i < parts->len; i++) {
        struct account_part *known = &g_array_index(parts, struct account_part, i);

        if (known->name == part.name && known->group == part.group) {
            known->amount += part.amount;
            return;
        }
    }
    if (parts->len < MOST_PARTS)
        g_array_append_val(parts, part);
}

static void add_descriptors(void *parts, const char *kind, uint64_t count)
{
    add_part(parts, (struct account_part){ACCOUNT_DESCRIPTORS, kind, NULL, count});
}

static void add_threads(GArray *parts, struct runtime *runtime, struct names *names)
{
    g_autoptr(GArray) threads = runtime->kind->list_threads(runtime);
    gint32 one_in = (gint32)(threads->len / MOST_LOOKS + 1);
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(uint64_t));
    g_autofree struct thread_label *labels = NULL;

    for (guint i = 0; runtime->heap_high && i < threads->len; i++) {
        if (!g_random_int_range(0, one_in))
            g_array_append_val(chosen, g_array_index(threads, uint64_t, i));
    }
    labels = runtime_label_threads(runtime, chosen, names);
    for (guint i = 0; i < chosen->len; i++) {
        if (labels[i].pattern)
            add_part(parts,
                     (struct account_part){ACCOUNT_THREADS, labels[i].pattern, labels[i].group, one_in});
    }
}

static int compare_parts(gconstpointer left, gconstpointer right)
{
    const struct account_part *a = left, *b = right;

    return (a->amount < b->amount) - (a->amount > b->amount) ?: strcmp(a->name, b->name);
}

static void move_largest(GArray *from, GArray *to)
{
    g_array_sort(from, compare_parts);
    g_array_append_vals(to, from->data, MIN(from->len, LISTED_PARTS));
    g_array_set_size(from, 0);
}

GArray *parts_read(struct runtime *runtime, struct names *names)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct account_part));
    GArray *listed = g_array_new(false, false, sizeof(struct account_part));

    descriptors_sort(runtime->process, add_descriptors, all);
    move_largest(all, listed);
    add_threads(all, runtime, names);
    move_largest(all, listed);
    return listed;
}
