#include "openj9/classes.h"

#include "base/hash.h"
#include "runtime/text.h"

enum {
    MOST_CLASSES = 1 << 21,
    MOST_DIMENSIONS = 255,
    MOST_FIELDS = UINT16_MAX,
    MOST_SLOTS = 1 << 18, /* of an instance */
    CLASS_IS_ANONYMOUS = 0x800,
    CLASS_IS_HIDDEN = 0x8000,
    CLASS_IS_CONTENDED = 0x1000000,
    FIELD_HAS_VALUE = 0x400000,
    FIELD_HAS_TYPE_ANNOTATIONS = 0x800000,
    FIELD_HAS_ANNOTATIONS = 0x20000000,
    FIELD_HAS_GENERIC_TYPE = 0x40000000,
    BITS_ARE_INLINE = 1,
};

/* The start of a J9ROMFieldShape. */
struct rom_field {
    int32_t name, signature;
    uint32_t modifiers;
};

char *j9_text(const struct j9 *jvm, uint64_t text)
{
    uint16_t length;
    g_autofree uint8_t *bytes = NULL;

    if (!jvm_read(jvm, text, &length, sizeof(length)))
        return NULL;
    bytes = g_malloc(length + 1);
    return jvm_read(jvm, text + sizeof(length), bytes, length) ? text_from_symbol(bytes, length) : NULL;
}

static uint64_t rom_of(const struct j9 *jvm, uint64_t klass)
{
    return jvm_word(jvm, klass + jvm->layout.at.class_rom);
}

static char *internal_name(const struct j9 *jvm, uint64_t rom)
{
    return rom ? j9_text(jvm, jvm_relative(jvm, rom + jvm->layout.at.rom_class_name)) : NULL;
}

static uint32_t extra_modifiers(const struct j9 *jvm, uint64_t klass)
{
    return jvm_uint(jvm, rom_of(jvm, klass) + jvm->at.rom_class_extra_modifiers, sizeof(uint32_t));
}

bool j9_class_is_hidden(const struct j9 *jvm, uint64_t klass)
{
    return extra_modifiers(jvm, klass) & (CLASS_IS_ANONYMOUS | CLASS_IS_HIDDEN);
}

/* A hidden class's name ends in a slash and an address. */
char *j9_class_name(const struct j9 *jvm, uint64_t klass)
{
    bool is_array = jvm_word(jvm, klass + jvm->layout.at.class_depth_and_flags) & CLASS_IS_ARRAY;
    uint64_t named = is_array ? jvm_word(jvm, klass + jvm->layout.at.class_leaf) : klass;
    uint64_t dimensions = is_array ? jvm_word(jvm, klass + jvm->at.class_dimensions) : 0;
    g_autofree char *internal = internal_name(jvm, rom_of(jvm, named));
    char *address = internal ? g_strrstr(internal, "/0x") : NULL;
    GString *name;

    if (!internal || dimensions > MOST_DIMENSIONS)
        return NULL;
    g_strdelimit(internal, "/", '.');
    if (address)
        *address = '/';
    for (name = g_string_new(internal); dimensions--;)
        g_string_append(name, "[]");
    return g_string_free(name, false);
}

uint64_t j9_superclass(const struct j9 *jvm, uint64_t klass)
{
    uint64_t depth = jvm_word(jvm, klass + jvm->layout.at.class_depth_and_flags) & CLASS_DEPTH_MASK;

    return depth ? jvm_word(jvm, jvm_word(jvm, klass + jvm->layout.at.class_supers) + (depth - 1) * WORD) : 0;
}

static uint64_t member(const uint8_t *klass, uint32_t bytes, uint32_t offset)
{
    uint64_t value = 0;

    if (offset + sizeof(value) <= bytes)
        memcpy(&value, klass + offset, sizeof(value));
    return value;
}

/* They form a ring. */
GArray *j9_list_classes(const struct j9 *jvm)
{
    g_autoptr(GArray) classes = g_array_new(false, false, sizeof(struct listed_class));
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_number, NULL);
    uint8_t klass[CLASS_BYTES_LIMIT];
    uint32_t bytes = jvm->at.class_bytes;
    uint64_t address = jvm->byte_array;

    while (g_hash_table_add(seen, GSIZE_TO_POINTER(address))) {
        struct listed_class listed;

        if (g_hash_table_size(seen) > MOST_CLASSES || !jvm_read(jvm, address, klass, bytes))
            return NULL;
        listed = (struct listed_class){address, member(klass, bytes, jvm->layout.at.class_rom),
                                       member(klass, bytes, jvm->at.class_loader),
                                       member(klass, bytes, jvm->layout.at.class_depth_and_flags)};
        if (!(listed.flags & CLASS_WAS_REPLACED))
            g_array_append_val(classes, listed);
        address = member(klass, bytes, jvm->at.class_next);
    }
    return address == jvm->byte_array ? g_steal_pointer(&classes) : NULL;
}

uint64_t j9_find_class(const struct j9 *jvm, const char *name)
{
    J9_VIEW view = j9_view(jvm);
    g_autoptr(GArray) classes = j9_list_classes(&view);
    uint64_t boot_loader = jvm_word(jvm, jvm->layout.vm + jvm->at.vm_boot_loader);

    for (guint i = 0; classes && i < classes->len; i++) {
        const struct listed_class *listed = &g_array_index(classes, struct listed_class, i);
        g_autofree char *its_name = listed->loader == boot_loader ? internal_name(&view, listed->rom) : NULL;

        if (g_strcmp0(its_name, name) == 0)
            return listed->address;
    }
    return 0;
}

/* A bit for each slot after the header. A few fit in the member itself. */
static uint64_t *read_reference_bits(const struct j9 *jvm, uint64_t klass, uint64_t *slots)
{
    uint64_t description = jvm_word(jvm, klass + jvm->at.class_reference_bits), words, *bits;

    *slots =
        klass ? jvm_word(jvm, klass + jvm->layout.at.class_field_bytes) / jvm->layout.objects.reference_bytes
              : 0;
    if (*slots > MOST_SLOTS)
        return NULL;
    words = *slots / 64 + 1;
    bits = g_new0(uint64_t, words);
    if (description & BITS_ARE_INLINE)
        bits[0] = description >> 1;
    else if (*slots && description && !jvm_read(jvm, description, bits, (*slots + 63) / 64 * WORD))
        g_clear_pointer(&bits, g_free);
    return bits;
}

/* Those that it does not inherit, in ascending order. */
static GArray *own_reference_offsets(const struct j9 *jvm, uint64_t klass)
{
    uint64_t slots, super_slots;
    g_autofree uint64_t *bits = read_reference_bits(jvm, klass, &slots);
    g_autofree uint64_t *super_bits = read_reference_bits(jvm, j9_superclass(jvm, klass), &super_slots);
    GArray *offsets = bits && super_bits ? g_array_new(false, false, sizeof(uint32_t)) : NULL;

    for (uint32_t i = 0; offsets && i < slots; i++) {
        if ((bits[i / 64] & ~(i < super_slots ? super_bits[i / 64] : 0)) >> i % 64 & 1)
            g_array_append_vals(offsets, &(uint32_t){(i + 1) * jvm->layout.objects.reference_bytes}, 1);
    }
    return offsets;
}

static uint64_t skip_annotations(const struct j9 *jvm, uint64_t at)
{
    return at + sizeof(uint32_t) + ((jvm_uint(jvm, at, sizeof(uint32_t)) + 3) & ~UINT64_C(3));
}

static GArray *read_declared(const struct j9 *jvm, uint64_t rom)
{
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct declared_field));
    uint64_t count = jvm_uint(jvm, rom + jvm->at.rom_class_field_count, sizeof(uint32_t));
    uint64_t at = jvm_relative(jvm, rom + jvm->at.rom_class_fields);
    struct rom_field field;

    while (fields->len < count) {
        if (count > MOST_FIELDS || !jvm_read(jvm, at, &field, sizeof(field)))
            return NULL;
        g_array_append_vals(fields,
                            &(struct declared_field){at + field.name,
                                                     at + sizeof(field.name) + field.signature,
                                                     field.modifiers, 0},
                            1);
        at += sizeof(field);
        if (field.modifiers & FIELD_HAS_VALUE)
            at += field.modifiers & FIELD_IS_LONG ? sizeof(uint64_t) : sizeof(uint32_t);
        at += field.modifiers & FIELD_HAS_GENERIC_TYPE ? sizeof(uint32_t) : 0;
        at = field.modifiers & FIELD_HAS_ANNOTATIONS ? skip_annotations(jvm, at) : at;
        at = field.modifiers & FIELD_HAS_TYPE_ANNOTATIONS ? skip_annotations(jvm, at) : at;
    }
    return g_steal_pointer(&fields);
}

static guint count_fields(const GArray *fields, uint32_t mask, uint32_t modifiers)
{
    guint count = 0;

    for (guint i = 0; i < fields->len; i++)
        count += (g_array_index(fields, struct declared_field, i).modifiers & mask) == modifiers;
    return count;
}

/* Each sort of field lies in the order of declaration. Statics take a word each: references, then the short
 * ones, then the long. The JVM's own references come after an instance's others, unless those are padded
 * against contention. */
GArray *j9_fields(const struct j9 *jvm, uint64_t klass)
{
    g_autoptr(GArray) fields = read_declared(jvm, rom_of(jvm, klass));
    g_autoptr(GArray) offsets = fields ? own_reference_offsets(jvm, klass) : NULL;
    guint declared, first, next, next_static = 0, next_long;

    if (!offsets)
        return NULL;
    declared = count_fields(fields, FIELD_IS_STATIC | FIELD_IS_REFERENCE, FIELD_IS_REFERENCE);
    if (declared > offsets->len)
        return NULL;
    next = first = extra_modifiers(jvm, klass) & CLASS_IS_CONTENDED ? offsets->len - declared : 0;
    next_long = count_fields(fields, FIELD_IS_STATIC | FIELD_IS_LONG, FIELD_IS_STATIC);
    for (guint i = 0; i < fields->len; i++) {
        struct declared_field *field = &g_array_index(fields, struct declared_field, i);

        if (field->modifiers & FIELD_IS_REFERENCE)
            field->offset = field->modifiers & FIELD_IS_STATIC ? next_static++ * WORD
                                                               : g_array_index(offsets, uint32_t, next++);
        else if (field->modifiers & FIELD_IS_STATIC && field->modifiers & FIELD_IS_LONG)
            field->offset = next_long++ * WORD;
    }
    for (guint i = 0; i < offsets->len; i++) {
        if (i - first >= declared)
            g_array_append_vals(
                fields,
                &(struct declared_field){0, 0, FIELD_IS_REFERENCE, g_array_index(offsets, uint32_t, i)}, 1);
    }
    return g_steal_pointer(&fields);
}

static bool find_field(const struct j9 *jvm, uint64_t klass, const char *name, struct declared_field *found)
{
    J9_VIEW view = j9_view(jvm);
    g_autoptr(GArray) fields = klass ? j9_fields(&view, klass) : NULL;

    for (guint i = 0; fields && i < fields->len; i++) {
        g_autofree char *its_name = j9_text(&view, g_array_index(fields, struct declared_field, i).name);

        *found = g_array_index(fields, struct declared_field, i);
        if (g_strcmp0(its_name, name) == 0)
            return found->modifiers & (FIELD_IS_REFERENCE | FIELD_IS_LONG);
    }
    return false;
}

uint32_t j9_reference_field(const struct j9 *jvm, uint64_t klass, const char *name)
{
    struct declared_field field;

    return find_field(jvm, klass, name, &field) && !(field.modifiers & FIELD_IS_STATIC) ? field.offset : 0;
}

uint64_t j9_static_field(const struct j9 *jvm, uint64_t klass, const char *name)
{
    struct declared_field field;

    return find_field(jvm, klass, name, &field) && field.modifiers & FIELD_IS_STATIC
               ? jvm_word(jvm, klass + jvm->at.class_statics) + field.offset
               : 0;
}
