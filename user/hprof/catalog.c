#include "hprof/catalog.h"

#include "runtime/text.h"

enum {
    DEEPEST_HIERARCHY = 1000,
    BASE_SLOTS = 128, /* the first of an instance, which hold those of its JDK superclasses */
    LONGEST_SYMBOL = 65535,
    MOST_SLOTS = 1 << 23,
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
    g_autofree char *spelt = text_class_name(symbol(catalog, name_id));
    const char *name = names_string(catalog->names, spelt);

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
        g_ptr_array_add(frames, id_table_get(catalog->frames, hprof_id_at(catalog->input, frame_ids, i))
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
        .name = names_string(catalog->names, name),
        .number = catalog->classes->len,
        .fields = g_array_new(false, false, sizeof(struct dump_field)),
        .statics = g_array_new(false, false, sizeof(struct dump_slot)),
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

static void add_static(struct dump_class *class, const struct field *field, uint64_t value)
{
    if (field && value)
        g_array_append_vals(class->statics, &(struct dump_slot){field, .value = value}, 1);
}

static int compare_statics(gconstpointer left, gconstpointer right)
{
    return strcmp(((const struct dump_slot *)left)->field->name,
                  ((const struct dump_slot *)right)->field->name);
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
        struct dump_field field = {names_string(catalog->names, symbol(catalog, given->name)), given->type};

        if (!given->is_static) {
            g_array_append_val(class->fields, field);
        } else if (given->type == HPROF_OBJECT) {
            class->static_references++;
            add_static(class, given->value ? kinds_add_static(catalog->kinds, class->name, field.name) : NULL,
                       given->value);
        } else {
            class->static_bytes += hprof_type_size(catalog->input, given->type);
        }
    }
    g_array_sort(class->statics, compare_statics);
    add_static(class, &CLASS_OF_OBJECT, record->super);
    add_static(class, &catalog->class_kind->fields[0], record->loader);
    add_static(class, &catalog->class_kind->fields[1], record->signers);
    add_static(class, &catalog->class_kind->fields[2], record->protection_domain);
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
                                G_GNUC_UNUSED uint32_t length, G_GNUC_UNUSED const uint8_t *values,
                                G_GNUC_UNUSED uint32_t size)
{
    add_object(context, id);
}

/* A dump leaves out the other fields of a class object. */
static const struct kind *add_class_kind(struct catalog *catalog)
{
    const char *fields[] = {names_string(catalog->names, "classLoader"),
                            names_string(catalog->names, "signers"),
                            names_string(catalog->names, "protectionDomain")};

    return kinds_add(catalog->kinds, names_string(catalog->names, "java.lang.Class"), NULL, fields,
                     G_N_ELEMENTS(fields));
}

struct catalog *catalog_read(struct input *input, uint64_t address_mask, struct names *names)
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
        .names = names,
        .kinds = kinds_new(),
        .symbols = id_table_new(g_free),
        .names_by_class = id_table_new(NULL),
        .names_by_serial = id_table_new(NULL),
        .classes_by_id = id_table_new(NULL),
        .frames = id_table_new(NULL),
        .traces = id_table_new((GDestroyNotify)g_ptr_array_unref),
        .classes = g_ptr_array_new_with_free_func(free_class),
        .roots = g_array_new(false, false, sizeof(struct hprof_root)),
    };
    id_index_init(&catalog->index);
    catalog->class_kind = add_class_kind(catalog);
    new_class(catalog, UNKNOWN_NAME);
    for (guint type = HPROF_BOOLEAN; type < HPROF_TYPE_COUNT; type++) {
        catalog->primitive_arrays[type] = new_class(catalog, ARRAY_NAMES[type]);
        catalog->primitive_arrays[type]->element_bytes = hprof_type_size(input, type);
    }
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
    g_hash_table_unref(catalog->names_by_class);
    g_hash_table_unref(catalog->names_by_serial);
    g_hash_table_unref(catalog->classes_by_id);
    g_hash_table_unref(catalog->frames);
    g_hash_table_unref(catalog->traces);
    g_ptr_array_unref(catalog->classes);
    g_array_unref(catalog->roots);
    id_index_clear(&catalog->index);
    kinds_free(catalog->kinds);
    g_free(catalog);
}

struct own_slot {
    const char *name;
    uint32_t offset;
};

static int compare_own_slots(gconstpointer left, gconstpointer right)
{
    return strcmp(((const struct own_slot *)left)->name, ((const struct own_slot *)right)->name);
}

/* Values come in the order of the fields: the class's own, then its superclass's. Slots are in the kind's. */
static void add_slots(struct catalog *catalog, struct dump_class *class, const struct dump_class *super)
{
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct own_slot));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    guint inherited = super ? super->slots->len : 0;

    for (guint i = 0; i < class->fields->len; i++) {
        const struct dump_field *field = &g_array_index(class->fields, struct dump_field, i);

        if (field->type == HPROF_OBJECT)
            g_array_append_vals(own, &(struct own_slot){field->name, class->size}, 1);
        class->size += hprof_type_size(catalog->input, field->type);
    }
    g_array_sort(own, compare_own_slots);
    for (guint i = 0; i < own->len; i++)
        g_ptr_array_add(names, (gpointer)g_array_index(own, struct own_slot, i).name);
    class->kind = kinds_add(catalog->kinds, class->name, super ? super->kind : NULL,
                            (const char *const *)names->pdata, names->len);
    class->slots = g_array_sized_new(false, false, sizeof(struct dump_slot), inherited + own->len);
    for (guint i = 0; class->kind && i < class->kind->field_count; i++) {
        uint32_t offset = i < inherited
                              ? class->size + g_array_index(super->slots, struct dump_slot, i).offset
                              : g_array_index(own, struct own_slot, i - inherited).offset;

        g_array_append_vals(class->slots, &(struct dump_slot){&class->kind->fields[i], .offset = offset}, 1);
    }
    class->size += super ? super->size : 0;
}

static bool lay_out(struct catalog *catalog, struct dump_class *class, guint depth)
{
    struct dump_class *super = id_table_get(catalog->classes_by_id, class->super_id);

    if (class->kind)
        return true;
    if (depth == DEEPEST_HIERARCHY)
        input_fail_damaged(catalog->input, "a class with no end of superclasses");
    if (catalog->input->error || (super && !lay_out(catalog, super, depth + 1)))
        return false;
    catalog->slots += class->fields->len + (super ? super->slots->len : 0);
    if (catalog->slots < MOST_SLOTS)
        add_slots(catalog, class, super);
    if (!class->kind)
        input_fail(catalog->input, "this heap dump is unsupported: its classes have millions of fields.");
    return class->kind;
}

bool catalog_lay_out(struct catalog *catalog, struct dump_class *class)
{
    return lay_out(catalog, class, 0);
}

const GPtrArray *catalog_trace(const struct catalog *catalog, uint32_t serial)
{
    return id_table_get(catalog->traces, serial);
}

int dump_class_slot(const struct dump_class *class, const char *owner, const char *name)
{
    int count = class->slots ? class->slots->len : 0;

    for (int i = 0; i < MIN(count, BASE_SLOTS); i++) {
        const struct field *field = g_array_index(class->slots, struct dump_slot, i).field;

        if (g_str_equal(field->name, name) && g_str_equal(field->owner, owner))
            return i;
    }
    return -1;
}
