#include "output/name_table.h"

#include "base/hash.h"
#include "output/page.h"
#include "output/stack_text.h"

struct name_table {
    GPtrArray *names;
    GHashTable *by_name, *by_frame;
};

struct name_table *name_table_new(void)
{
    struct name_table *table = g_new(struct name_table, 1);

    table->names = g_ptr_array_new_with_free_func(g_free);
    table->by_name = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    table->by_frame = g_hash_table_new(NULL, NULL);
    return table;
}

void name_table_free(struct name_table *table)
{
    if (!table)
        return;
    g_hash_table_unref(table->by_frame);
    g_hash_table_unref(table->by_name);
    g_ptr_array_unref(table->names);
    g_free(table);
}

guint name_table_add(struct name_table *table, const char *name)
{
    gpointer number;

    if (!g_hash_table_lookup_extended(table->by_name, name, NULL, &number)) {
        number = GUINT_TO_POINTER(table->names->len);
        g_hash_table_insert(table->by_name, g_strdup(name), number);
        g_ptr_array_add(table->names, page_escape(name));
    }
    return GPOINTER_TO_UINT(number);
}

guint name_table_add_frame(struct name_table *table, const struct frame *frame)
{
    gpointer number;

    if (!g_hash_table_lookup_extended(table->by_frame, frame, NULL, &number)) {
        g_autofree char *text = frame_text(frame);

        number = GUINT_TO_POINTER(name_table_add(table, text));
        g_hash_table_insert(table->by_frame, (gpointer)frame, number);
    }
    return GPOINTER_TO_UINT(number);
}

const GPtrArray *name_table_names(const struct name_table *table)
{
    return table->names;
}
