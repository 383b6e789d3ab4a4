#include "heapdump/catalog.h"

#include "hotspot/text.h"

enum {
    DEEPEST_HIERARCHY = 1000,
    BASE_SLOTS = 128, /* the last of an instance, which hold those of its JDK superclasses */
    LONGEST_SYMBOL = 65535,
    HPROF_LINE_NATIVE = -3,
};

static const char *symbol(const struct catalog *catalog, uint64_t id)
{
    return id_table_get(catalog->symbols, id) ?: UNKNOWN_NAME;
}

static void add_symbol(void *context, uint64_t id, const uint8_t *text, size_t length)
{
    struct catalog *catalog = context;

    /* The first of an id stays, as others point to it. */
    if (!id_table_get(catalog->symbols, id))
        id_table_set(catalog->symbols, id, text_from_symbol(text, MIN(length, LONGEST_SYMBOL)));
}

static void add_class_name(void *context, uint32_t serial, uint64_t id, uint64_t name_id)
{
    struct catalog *catalog = context;
    char *name = id_table_get(catalog->class_names, name_id);

    if (!name) {
        name = text_class_name(symbol(catalog, name_id));
        id_table_set(catalog->class_names, name_id, name);
    }
    id_table_set(catalog->names_by_class, id, name);
    id_table_set(catalog->names_by_serial, serial, name);
}

static void add_frame(void *context, const struct hprof_frame *record)
{
    struct catalog *catalog = context;
    struct frame frame = {
        .class_name = id_table_get(catalog->names_by_serial, record->class_serial) ?: UNKNOWN_NAME,
        .method = symbol(catalog, record->method_name),
        .file = id_table_get(catalog->symbols, record->file_name),
        .line = record->line == HPROF_LINE_NATIVE ? LINE_NATIVE_METHOD : MAX(record->line, LINE_UNKNOWN),
    };

    id_table_set(catalog->frames, record->id, names_frame(catalog->names, frame));
}

static void add_trace(void *context, uint32_t serial, const uint8_t *frame_ids, uint32_t count)
{
    struct catalog *catalog = context;
    GPtrArray *frames = g_ptr_array_sized_new(count);

    for (uint32_t i = 0; i < count; i++)
        g_ptr_array_add(frames, id_table_get(catalog->frames, hprof_id_at(frame_ids, i))
                                    ?: (gpointer)names_unknown_frame(catalog->names));
    id_table_set(catalog->traces, serial, frames);
}

static bool has_room(struct catalog *catalog, guint count)
{
    if (count >= CATALOG_MOST_OBJECTS)
        input_fail(catalog->input, "this heap dump is unsupported: it has over a billion objects or roots.");
    return count < CATALOG_MOST_OBJECTS;
}

static void add_root(void *context, const struct hprof_root *root)
{
    struct catalog *catalog = context;

    if (has_room(catalog, catalog->roots->len))
        g_array_append_vals(catalog->roots, root, 1);
}

static void add_object(struct catalog *catalog, uint64_t id)
{
    id &= catalog->address_mask;
    if (has_room(catalog, catalog->index.ids->len))
        g_array_append_val(catalog->index.ids, id);
}

static struct dump_class *new_class(struct catalog *catalog, const char *name)
{
    struct dump_class *class = g_new(struct dump_class, 1);

    *class = (struct dump_class){
        .name = name,
        .number = catalog->classes->len,
        .fields = g_array_new(false, false, sizeof(struct dump_field)),
        .statics = g_array_new(false, false, sizeof(struct dump_field)),
        .element = {.owner = class, .name = "[*]", .type = HPROF_OBJECT},
    };
    g_ptr_array_add(catalog->classes, class);
    return class;
}

static void free_class(gpointer data)
{
    struct dump_class *class = data;

    g_array_unref(class->fields);
    g_array_unref(class->statics);
    g_clear_pointer(&class->slots, g_array_unref);
    g_free(class);
}

static void add_static(struct dump_class *class, const char *name, uint64_t value)
{
    struct dump_field field = {class, name, HPROF_OBJECT, .is_static = true, .value = value};

    if (value)
        g_array_append_val(class->statics, field);
}

static void add_class(void *context, const struct hprof_class *record)
{
    struct catalog *catalog = context;
    struct dump_class *class;

    if (!record->id || id_table_get(catalog->classes_by_id, record->id))
        return;
    class = new_class(catalog, id_table_get(catalog->names_by_class, record->id) ?: UNKNOWN_NAME);
    class->id = record->id;
    class->super_id = record->super;
    class->loader_id = record->loader;
    for (guint i = 0; i < record->fields->len; i++) {
        const struct hprof_field *given = &g_array_index(record->fields, struct hprof_field, i);
        struct dump_field field = {.owner = class, .name = symbol(catalog, given->name), .type = given->type};

        /* `discovered` is the collector's own list of references. */
        field.is_weak = dump_field_is(&field, "java.lang.ref.Reference", "referent") ||
                        dump_field_is(&field, "java.lang.ref.Reference", "discovered");
        if (!given->is_static)
            g_array_append_val(class->fields, field);
        else if (given->type == HPROF_OBJECT)
            add_static(class, field.name, given->value);
    }
    add_static(class, "<superclass>", record->super);
    add_static(class, "<class loader>", record->loader);
    add_static(class, "<signers>", record->signers);
    add_static(class, "<protection domain>", record->protection_domain);
    id_table_set(catalog->classes_by_id, record->id, class);
    add_object(catalog, record->id);
}

static void add_instance(void *context, uint64_t id, G_GNUC_UNUSED uint64_t class_id,
                         G_GNUC_UNUSED const uint8_t *values, G_GNUC_UNUSED uint32_t size)
{
    add_object(context, id);
}

static void add_object_array(void *context, uint64_t id, G_GNUC_UNUSED uint64_t class_id,
                             G_GNUC_UNUSED uint32_t length)
{
    add_object(context, id);
}

static void add_primitive_array(void *context, uint64_t id, G_GNUC_UNUSED enum hprof_type type,
                                G_GNUC_UNUSED const uint8_t *values, G_GNUC_UNUSED uint32_t size)
{
    add_object(context, id);
}

struct catalog *catalog_read(struct input *input, uint64_t address_mask)
{
    static const char *const ARRAY_NAMES[HPROF_TYPE_COUNT] = {
        [HPROF_BOOLEAN] = "boolean[]", [HPROF_CHAR] = "char[]", [HPROF_FLOAT] = "float[]",
        [HPROF_DOUBLE] = "double[]",   [HPROF_BYTE] = "byte[]", [HPROF_SHORT] = "short[]",
        [HPROF_INT] = "int[]",         [HPROF_LONG] = "long[]",
    };
    static const struct hprof_visitor VISITOR = {
        .symbol = add_symbol,
        .class_name = add_class_name,
        .frame = add_frame,
        .trace = add_trace,
        .root = add_root,
        .class = add_class,
        .instance = add_instance,
        .object_array = add_object_array,
        .primitive_array = add_primitive_array,
    };
    struct catalog *catalog = g_new(struct catalog, 1);

    *catalog = (struct catalog){
        .input = input,
        .address_mask = address_mask,
        .names = names_new(),
        .symbols = id_table_new(g_free),
        .class_names = id_table_new(g_free),
        .names_by_class = id_table_new(NULL),
        .names_by_serial = id_table_new(NULL),
        .classes_by_id = id_table_new(NULL),
        .frames = id_table_new(NULL),
        .traces = id_table_new((GDestroyNotify)g_ptr_array_unref),
        .classes = g_ptr_array_new_with_free_func(free_class),
        .roots = g_array_new(false, false, sizeof(struct hprof_root)),
    };
    id_index_init(&catalog->index);
    new_class(catalog, UNKNOWN_NAME);
    for (guint type = HPROF_BOOLEAN; type < HPROF_TYPE_COUNT; type++)
        catalog->primitive_arrays[type] = new_class(catalog, ARRAY_NAMES[type]);
    if (!hprof_visit(input, &VISITOR, catalog)) {
        catalog_free(catalog);
        return NULL;
    }
    id_index_seal(&catalog->index);
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    g_hash_table_unref(catalog->symbols);
    g_hash_table_unref(catalog->class_names);
    g_hash_table_unref(catalog->names_by_class);
    g_hash_table_unref(catalog->names_by_serial);
    g_hash_table_unref(catalog->classes_by_id);
    g_hash_table_unref(catalog->frames);
    g_hash_table_unref(catalog->traces);
    g_ptr_array_unref(catalog->classes);
    g_array_unref(catalog->roots);
    id_index_clear(&catalog->index);
    names_free(catalog->names);
    g_free(catalog);
}

/* Values come in the order of the fields: the class's own, then its superclass's. */
static void lay_out(struct catalog *catalog, struct dump_class *class)
{
    struct dump_class *owner = class;

    class->slots = g_array_new(false, false, sizeof(struct dump_slot));
    for (guint depth = 0; owner && class->size <= INPUT_WINDOW; depth++) {
        struct dump_class *super = id_table_get(catalog->classes_by_id, owner->super_id);

        if (depth == DEEPEST_HIERARCHY) {
            input_fail_damaged(catalog->input, "a class with no end of superclasses");
            return;
        }
        for (guint i = 0; i < owner->fields->len; i++) {
            struct dump_slot slot = {&g_array_index(owner->fields, struct dump_field, i), class->size};

            if (slot.field->type == HPROF_OBJECT)
                g_array_append_val(class->slots, slot);
            class->size += hprof_type_size(slot.field->type);
        }
        owner->super = super;
        owner = super;
    }
}

bool catalog_lay_out(struct catalog *catalog, struct dump_class *class, uint32_t size)
{
    if (!class->slots)
        lay_out(catalog, class);
    if (size != class->size)
        input_fail_damaged(catalog->input, "an object that does not fit its class");
    return !catalog->input->error;
}

const GPtrArray *catalog_trace(const struct catalog *catalog, uint32_t serial)
{
    return id_table_get(catalog->traces, serial);
}

int dump_class_slot(const struct dump_class *class, const char *owner, const char *name)
{
    int count = class->slots ? class->slots->len : 0;

    for (int i = MAX(count - BASE_SLOTS, 0); i < count; i++)
        if (dump_field_is(g_array_index(class->slots, struct dump_slot, i).field, owner, name))
            return i;
    return -1;
}

bool dump_field_is(const struct dump_field *field, const char *owner, const char *name)
{
    return g_str_equal(field->name, name) && g_str_equal(field->owner->name, owner);
}
