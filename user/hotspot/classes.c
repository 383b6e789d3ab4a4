#include "hotspot/classes.h"

#include "hotspot/varint.h"
#include "runtime/text.h"

enum {
    SYMBOL_SHOWN_BYTES = 1024, /* of up to 65,535 */
    CORE_CLASS_LIMIT = 256,
    SIBLING_LIMIT = 1 << 18,
    FIELD_BYTES_LIMIT = 1 << 21, /* a class has at most 65,535 fields */
    ACCESS_STATIC = 8,
    ACCESS_FINAL = 16,
    ARRAY_DATA = 4, /* Array<u1> and Array<u2> have an int length first */
    /* We look fields up by name only in the JDK's own classes. */
    JDK_FIELD_LIMIT = 1024,
    FIELD_OFFSET_LIMIT = 4096,
};

/* A field before JDK 21. */
struct field_slots {
    uint16_t access_flags, name_index, signature_index, initial_value_index, packed_low, packed_high;
};

enum {
    FIELD_TAG_BITS = 2,
    FIELD_OPTIONAL_ITEMS = 1 << 0 | 1 << 2 | 1 << 4, /* each of these flags adds an integer to the stream */
};

char *symbol_text(const struct jvm *jvm, uint64_t symbol)
{
    uint8_t bytes[SYMBOL_SHOWN_BYTES];
    size_t length = jvm_uint(jvm, symbol + jvm->code.symbol_length, sizeof(uint16_t));

    length = MIN(length, sizeof(bytes));
    if (!length || !jvm_read(jvm, symbol + jvm->code.symbol_body, bytes, length))
        return NULL;
    return text_from_symbol(bytes, length);
}

char *pool_text(const struct jvm *jvm, uint64_t pool, uint32_t index)
{
    return index ? symbol_text(jvm, jvm_word(jvm, pool + jvm->code.pool_bytes + (uint64_t)index * WORD))
                 : NULL;
}

static char *internal_name_of(const struct jvm *jvm, uint64_t klass)
{
    return symbol_text(jvm, jvm_word(jvm, klass + jvm->code.klass_name));
}

char *class_name_from(const struct jvm *jvm, uint64_t symbol)
{
    g_autofree char *internal = symbol_text(jvm, symbol);

    return internal ? text_class_name(internal) : NULL;
}

char *class_name(const struct jvm *jvm, uint64_t klass)
{
    return class_name_from(jvm, jvm_word(jvm, klass + jvm->code.klass_name));
}

/* Only some elements of the array of core classes are exported, but Object is the first. */
uint64_t class_find_core(struct jvm *jvm, const char *internal_name)
{
    uint64_t classes = vm_static_address(
        jvm->vm, "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]|"
                 "SystemDictionary::_well_known_klasses[SystemDictionary::Object_klass_knum]");
    JVM_VIEW view = jvm_view(jvm);

    for (uint64_t i = 0; i < CORE_CLASS_LIMIT; i++) {
        uint64_t klass = jvm_word(&view, classes + i * WORD);
        g_autofree char *name = klass ? internal_name_of(&view, klass) : NULL;

        if (g_strcmp0(name, internal_name) == 0)
            return klass;
    }
    return 0;
}

bool classes_are_all_listed(struct jvm *jvm, GHashTable *listed)
{
    return g_hash_table_contains(listed, GSIZE_TO_POINTER(class_find_core(jvm, "java/lang/String")));
}

uint64_t class_find_below_object(struct jvm *jvm, const char *internal_name)
{
    uint32_t sibling = vm_offset(jvm->vm, "Klass::_next_sibling");
    uint64_t klass =
        jvm_word(jvm, class_find_core(jvm, "java/lang/Object") + vm_offset(jvm->vm, "Klass::_subklass"));
    JVM_VIEW view = jvm_view(jvm); /* the newest comes first, so no copy is older than a class */

    for (int i = 0; klass && i < SIBLING_LIMIT; i++, klass = jvm_word(&view, klass + sibling)) {
        uint64_t symbol = jvm_word(&view, klass + jvm->code.klass_name);
        g_autofree char *name =
            jvm_uint(&view, symbol + jvm->code.symbol_length, sizeof(uint16_t)) == strlen(internal_name)
                ? symbol_text(&view, symbol)
                : NULL;

        if (g_strcmp0(name, internal_name) == 0)
            return klass;
    }
    return 0;
}

static void list_slots(const struct jvm *jvm, uint64_t klass, uint64_t fields, GArray *list)
{
    uint64_t count = jvm_uint(jvm, klass + jvm->metadata.klass_field_count, sizeof(uint16_t));
    g_autofree struct field_slots *slots = g_new(struct field_slots, count);

    if (!jvm_read(jvm, fields + ARRAY_DATA, slots, count * sizeof(*slots)))
        return;
    for (uint64_t i = 0; i < count; i++) {
        struct declared_field field = {
            ((uint32_t)slots[i].packed_high << 16 | slots[i].packed_low) >> FIELD_TAG_BITS,
            slots[i].name_index, slots[i].signature_index, slots[i].access_flags & ACCESS_STATIC,
            slots[i].access_flags & ACCESS_FINAL};

        g_array_append_val(list, field);
    }
}

static void list_stream(const struct jvm *jvm, uint64_t fields, GArray *list)
{
    uint64_t length = MIN(jvm_uint(jvm, fields, sizeof(int32_t)), FIELD_BYTES_LIMIT);
    g_autofree uint8_t *bytes = g_malloc(length + 1);
    struct varints stream = {bytes, bytes + length, jvm->metadata.varint_excluded, false};
    uint32_t count;

    if (!jvm_read(jvm, fields + ARRAY_DATA, bytes, length))
        return;
    count = varint_unsigned(&stream);
    varint_unsigned(&stream); /* the count of injected fields, which come last */
    for (uint32_t i = 0; i < MIN(count, UINT16_MAX) && !stream.overrun; i++) {
        struct declared_field field = {.name_index = varint_unsigned(&stream)};
        uint32_t access;

        field.signature_index = varint_unsigned(&stream);
        field.offset = varint_unsigned(&stream);
        access = varint_unsigned(&stream);
        field.is_static = access & ACCESS_STATIC;
        field.is_final = access & ACCESS_FINAL;
        for (int items = __builtin_popcount(varint_unsigned(&stream) & FIELD_OPTIONAL_ITEMS); items; items--)
            varint_unsigned(&stream);
        g_array_append_val(list, field);
    }
}

GArray *class_fields(const struct jvm *jvm, uint64_t klass)
{
    uint64_t fields = jvm_word(jvm, klass + jvm->metadata.klass_fields);
    GArray *list = g_array_new(false, false, sizeof(struct declared_field));

    if (jvm->metadata.fields_are_stream)
        list_stream(jvm, fields, list);
    else
        list_slots(jvm, klass, fields, list);
    return list;
}

uint32_t class_field(const struct jvm *jvm, uint64_t klass, const char *name)
{
    g_autoptr(GArray) fields = class_fields(jvm, klass);
    uint64_t pool = jvm_word(jvm, klass + jvm->metadata.klass_pool);

    for (guint i = 0; i < MIN(fields->len, JDK_FIELD_LIMIT); i++) {
        const struct declared_field *field = &g_array_index(fields, struct declared_field, i);
        g_autofree char *text = pool_text(jvm, pool, field->name_index);

        if (g_strcmp0(text, name) == 0)
            return field->offset < FIELD_OFFSET_LIMIT ? field->offset : 0;
    }
    return 0;
}

uint32_t class_require_field(struct jvm *jvm, uint64_t klass, const char *name)
{
    g_autofree char *what = g_strdup_printf("the JDK's field \"%s\"", name);
    uint32_t offset = class_field(jvm, klass, name);

    vm_expect(jvm->vm, offset, what);
    return offset;
}
