#include "openj9/methods.h"

#include "openj9/classes.h"
#include "openj9/lines.h"

#define METHOD_HAS_DEFAULT_VALUE 0x80000000U

enum {
    METHOD_HAS_EXCEPTIONS = 0x20000,
    METHOD_HAS_GENERIC_TYPE = 0x2000000,
    METHOD_HAS_MORE_MODIFIERS = 0x4000000,
    METHOD_HAS_ANNOTATIONS = 0x20000000,
    METHOD_HAS_PARAMETER_ANNOTATIONS = 0x40000000,
    MORE_HAS_TYPE_ANNOTATIONS = 0x1,
    MORE_HAS_CODE_ANNOTATIONS = 0x2,
    HANDLER_BYTES = 16,
    CLASS_HAS_FILE_NAME = 1, /* the first of its options */
    MOST_LINE_BYTES = 1 << 19,
    MOST_METHODS = 1000,
};

static uint64_t padded(uint64_t bytes)
{
    return (bytes + 3) & ~UINT64_C(3);
}

static uint32_t read_int(const struct j9 *jvm, uint64_t address)
{
    return jvm_uint(jvm, address, sizeof(uint32_t));
}

/* It lies behind whichever of the optional parts the method has. */
static uint64_t find_debug_header(const struct j9 *jvm, uint64_t bytecodes, const struct rom_method *rom)
{
    uint64_t at = bytecodes + padded(code_bytes(rom));
    uint32_t more = rom->modifiers & METHOD_HAS_MORE_MODIFIERS ? read_int(jvm, at) : 0;
    const bool has_annotations[] = {rom->modifiers & METHOD_HAS_ANNOTATIONS,
                                    rom->modifiers & METHOD_HAS_PARAMETER_ANNOTATIONS,
                                    rom->modifiers & METHOD_HAS_DEFAULT_VALUE,
                                    more & MORE_HAS_TYPE_ANNOTATIONS, more & MORE_HAS_CODE_ANNOTATIONS};

    at += rom->modifiers & METHOD_HAS_MORE_MODIFIERS ? sizeof(uint32_t) : 0;
    at += rom->modifiers & METHOD_HAS_GENERIC_TYPE ? sizeof(uint32_t) : 0;
    if (rom->modifiers & METHOD_HAS_EXCEPTIONS) {
        uint64_t counts = read_int(jvm, at); /* of its handlers, and of what it throws */

        at += sizeof(uint32_t) + (counts & UINT16_MAX) * HANDLER_BYTES + (counts >> 16) * sizeof(uint32_t);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(has_annotations); i++)
        at += has_annotations[i] ? sizeof(uint32_t) + padded(read_int(jvm, at)) : 0;
    return read_int(jvm, at) & 1 ? at : jvm_relative(jvm, at);
}

static int read_line(const struct j9 *jvm, uint64_t bytecodes, const struct rom_method *rom, uint32_t index)
{
    uint64_t at = rom->modifiers & METHOD_HAS_LINES ? find_debug_header(jvm, bytecodes, rom) : 0;
    g_autofree uint8_t *table = NULL;
    struct debug_header header;
    uint32_t count, bytes;

    if (rom->modifiers & METHOD_IS_NATIVE)
        return LINE_NATIVE_METHOD;
    if (index >= code_bytes(rom) || !jvm_read(jvm, at, &header, sizeof(header)))
        return LINE_UNKNOWN;
    at += sizeof(header);
    count = header.lines >> 1 & (header.lines & 1 ? UINT32_MAX : 0x7fff);
    bytes = MIN(header.lines & 1 ? read_int(jvm, at) : header.lines >> 16, MOST_LINE_BYTES);
    at += header.lines & 1 ? sizeof(uint32_t) : 0;
    table = g_malloc(bytes + 1);
    return jvm_read(jvm, at, table, bytes) ? lines_find(table, bytes, count, index) : LINE_UNKNOWN;
}

static char *read_file_name(const struct j9 *jvm, uint64_t klass)
{
    uint64_t rom = jvm_word(jvm, klass + jvm->layout.at.class_rom);

    return read_int(jvm, rom + jvm->at.rom_class_option_flags) & CLASS_HAS_FILE_NAME
               ? j9_text(jvm, jvm_relative(jvm, jvm_relative(jvm, rom + jvm->at.rom_class_options)))
               : NULL;
}

static char *read_name(const struct j9 *jvm, uint64_t bytecodes, const struct rom_method *rom)
{
    return bytecodes ? j9_text(jvm, bytecodes - sizeof(*rom) + rom->name) : NULL;
}

/* It has a frame only once it is compiled, which would make two sites of one. */
static bool is_objects_constructor(const char *class, const char *method)
{
    return g_str_equal(method, "<init>") && g_str_equal(class, "java.lang.Object");
}

const struct frame *j9_method_frame(const struct j9 *jvm, struct names *names, struct position position)
{
    struct rom_method rom = {0};
    uint64_t bytecodes = read_rom_method(jvm, position.method, &rom),
             klass = method_class(jvm, position.method);
    g_autofree char *name = read_name(jvm, bytecodes, &rom);
    g_autofree char *class = name ? j9_class_name(jvm, klass) : NULL;
    g_autofree char *file = class ? read_file_name(jvm, klass) : NULL;

    if (!class)
        return NULL;
    return names_frame(names,
                       (struct frame){class, name, file, read_line(jvm, bytecodes, &rom, position.index),
                                      rom.modifiers & METHOD_IS_HIDDEN || j9_class_is_hidden(jvm, klass) ||
                                              is_objects_constructor(class, name)
                                          ? FRAME_HIDDEN
                                          : FRAME_JAVA});
}

bool j9_declares_method(const struct j9 *jvm, uint64_t klass, const char *name)
{
    uint64_t count =
        read_int(jvm, jvm_word(jvm, klass + jvm->layout.at.class_rom) + jvm->at.rom_class_method_count);
    uint64_t first = jvm_word(jvm, klass + jvm->at.class_methods);

    for (uint64_t i = 0; i < MIN(count, MOST_METHODS); i++) {
        struct rom_method rom = {0};
        uint64_t bytecodes = read_rom_method(jvm, first + i * jvm->at.method_bytes, &rom);
        g_autofree char *its_name = read_name(jvm, bytecodes, &rom);

        if (g_strcmp0(its_name, name) == 0)
            return true;
    }
    return false;
}
