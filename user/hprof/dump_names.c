#include "hprof/dump_names.h"

#include "runtime/text.h"

/* A String, or its array. */
struct part {
    bool is_read;
    bool is_wide; /* a String's coder is UTF16, or an array is JDK 8's char[] */
    uint32_t size;
    uint8_t *bytes;
};

struct reader {
    struct catalog *catalog;
    GHashTable *parts;
    guint unread;
};

static void free_part(gpointer data)
{
    g_free(((struct part *)data)->bytes);
    g_free(data);
}

static void want(struct reader *reader, uint64_t id)
{
    if (!id_table_get(reader->parts, id)) {
        id_table_set(reader->parts, id, g_new0(struct part, 1));
        reader->unread++;
    }
}

static struct part *claim(struct reader *reader, uint64_t id)
{
    struct part *part = id_table_get(reader->parts, id & reader->catalog->address_mask);

    if (!part || part->is_read)
        return NULL;
    part->is_read = true;
    reader->unread--;
    return part;
}

static void read_string(void *context, uint64_t id, uint64_t class_id, const uint8_t *values, uint32_t size)
{
    struct reader *reader = context;
    struct part *part = claim(reader, id);
    const struct dump_class *class = part ? id_table_get(reader->catalog->classes_by_id, class_id) : NULL;

    for (guint i = 0, offset = 0; class && i < class->fields->len && offset < size; i++) {
        const struct dump_field *field = &g_array_index(class->fields, struct dump_field, i);

        if (g_str_equal(field->name, "coder"))
            part->is_wide = values[offset];
        offset += hprof_type_size(reader->catalog->input, field->type);
    }
}

static void read_array(void *context, uint64_t id, enum hprof_type type, G_GNUC_UNUSED uint32_t length,
                       const uint8_t *values, uint32_t size)
{
    struct part *part = claim(context, id);

    if (part)
        *part = (struct part){true, type == HPROF_CHAR, size, g_memdup2(values, size)};
}

static bool has_enough(void *context)
{
    return !((struct reader *)context)->unread;
}

/* A char[] is big-endian in the file; the UTF-16 in a byte[] stays as the machine had it. */
static char *decode(const struct part *string, const struct part *array)
{
    struct java_text text = {.is_utf16 = string->is_wide || array->is_wide};
    uint8_t *bytes = (uint8_t *)text.words;

    text.bytes = MIN(array->size, sizeof(text.words));
    for (guint i = 0; i < text.bytes; i++)
        bytes[i] = array->bytes[array->is_wide ? i ^ 1 : i];
    return text_from_java(&text);
}

bool dump_names_read(struct catalog *catalog, const GPtrArray *threads)
{
    static const struct hprof_visitor VISITOR = {
        .instance = read_string, .primitive_array = read_array, .has_enough = has_enough};
    g_autoptr(GHashTable) parts = id_table_new(free_part);
    struct reader reader = {.catalog = catalog, .parts = parts};

    for (guint i = 0; i < threads->len; i++) {
        const struct dump_thread *thread = threads->pdata[i];

        if (thread->name_bytes_id) {
            want(&reader, thread->name_id);
            want(&reader, thread->name_bytes_id);
        }
    }
    if (!hprof_visit(catalog->input, &VISITOR, &reader))
        return false;
    for (guint i = 0; i < threads->len; i++) {
        struct dump_thread *thread = threads->pdata[i];

        if (thread->name_bytes_id)
            thread->name =
                decode(id_table_get(parts, thread->name_id), id_table_get(parts, thread->name_bytes_id));
    }
    return true;
}
