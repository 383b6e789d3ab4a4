#include "openj9/known.h"

#include "base/hash.h"
#include "openj9/classes.h"

enum {
    MOST_CONSTANTS = 4096,
    ROM_CONSTANT_BYTES = 8, /* a class's has its name; a field's its class's index, then its name and type */
    LARGEST_FIELD_OFFSET = 4096,
};

static char *class_name_at(const struct j9 *jvm, uint64_t rom_pool, uint64_t index)
{
    return j9_text(jvm, jvm_relative(jvm, rom_pool + index * ROM_CONSTANT_BYTES));
}

static char *field_name_at(const struct j9 *jvm, uint64_t rom_pool, uint64_t index)
{
    uint64_t constant = rom_pool + index * ROM_CONSTANT_BYTES;
    g_autofree char *owner = class_name_at(jvm, rom_pool, jvm_uint(jvm, constant, sizeof(uint32_t)));
    g_autofree char *name = j9_text(jvm, jvm_relative(jvm, jvm_relative(jvm, constant + sizeof(uint32_t))));

    return owner && name ? g_strjoin(".", owner, name, NULL) : NULL;
}

GHashTable *known_read(const struct j9 *jvm)
{
    GHashTable *known = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    J9_VIEW view = j9_view(jvm);
    uint64_t pool = jvm->layout.vm + ddr_offset(jvm->ddr, "J9JavaVM.jclConstantPool");
    uint64_t rom =
        jvm_word(&view, jvm_word(&view, pool + jvm->layout.at.pool_class) + jvm->layout.at.class_rom);
    uint64_t rom_pool = jvm_word(&view, pool + jvm->at.pool_rom);
    uint64_t types = jvm_relative(&view, rom + jvm->at.rom_class_pool_types);
    uint64_t length = j9_member(&view, rom, "J9ROMClass.romConstantPoolCount", sizeof(uint32_t));

    for (uint64_t i = 1; i < MIN(length, MOST_CONSTANTS); i++) {
        enum constant_type type = jvm_uint(&view, types + i, 1);
        uint64_t value = jvm_word(&view, pool + i * CONSTANT_BYTES);
        char *name = type == CONSTANT_CLASS ? class_name_at(&view, rom_pool, i)
                     : type == CONSTANT_FIELD && value < LARGEST_FIELD_OFFSET
                         ? field_name_at(&view, rom_pool, i)
                         : NULL;

        if (type == CONSTANT_FIELD)
            value += jvm->layout.objects.reference_bytes;
        if (name)
            g_hash_table_insert(known, name, GSIZE_TO_POINTER(value));
    }
    return known;
}
