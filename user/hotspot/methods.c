#include "hotspot/methods.h"

#include "hotspot/classes.h"
#include "hotspot/varint.h"

enum {
    ACCESS_NATIVE = 0x100,
    HAS_LINE_TABLE = 1,
    MOST_METHODS = 1000,
    LINE_TABLE_BYTES_LIMIT = 1 << 18,
    /* A line table entry is one byte of two small steps, or this byte and two signed integers. */
    LONG_LINE_ENTRY = 0xff,
    LINE_STEP_BITS = 3,
};

static uint64_t body_of(const struct jvm *jvm, uint64_t method)
{
    return jvm_word(jvm, method + jvm->code.method_const);
}

static uint64_t pool_of(const struct jvm *jvm, uint64_t body)
{
    return jvm_word(jvm, body + jvm->code.const_method_pool);
}

bool method_is_of_package(const struct jvm *jvm, uint64_t method, const char *prefix)
{
    g_autofree char *holder =
        class_name(jvm, jvm_word(jvm, pool_of(jvm, body_of(jvm, method)) + jvm->code.pool_holder));

    return holder && g_str_has_prefix(holder, prefix);
}

uint32_t method_parameter_words(const struct jvm *jvm, uint64_t method)
{
    return jvm_uint(jvm, body_of(jvm, method) + jvm->metadata.const_method_parameters, 2);
}

bool method_is_native(const struct jvm *jvm, uint64_t method)
{
    return jvm_uint(jvm, method + jvm->metadata.method_access_flags, sizeof(uint16_t)) & ACCESS_NATIVE;
}

bool method_is_declared(const struct jvm *jvm, uint64_t klass, const char *name)
{
    uint64_t methods = jvm_word(jvm, klass + jvm->metadata.klass_methods),
             count = jvm_uint(jvm, methods, sizeof(int32_t));

    for (uint64_t i = 1; i <= MIN(count, MOST_METHODS); i++) {
        uint64_t body = jvm_word(jvm, jvm_word(jvm, methods + i * WORD) + jvm->code.method_const);
        g_autofree char *own =
            pool_text(jvm, pool_of(jvm, body), jvm_uint(jvm, body + jvm->code.const_method_name_index, 2));

        if (!own || g_str_equal(own, name))
            return own;
    }
    return false;
}

/* As Method::line_number_from_bci: the first exact entry, else the last of the nearest ones below. */
static int search_line_table(struct varints *table, int64_t wanted)
{
    int64_t bci = 0, line = 0, best_bci = 0, best_line = LINE_UNKNOWN;

    for (uint8_t entry = varint_byte(table); entry; entry = varint_byte(table)) {
        bci += entry == LONG_LINE_ENTRY ? varint_signed(table) : entry >> LINE_STEP_BITS;
        line += entry == LONG_LINE_ENTRY ? varint_signed(table) : entry & ((1 << LINE_STEP_BITS) - 1);
        if (bci <= wanted && bci >= best_bci) {
            best_bci = bci;
            best_line = line;
        }
        if (bci == wanted)
            break;
    }
    return table->overrun || best_line < 0 || best_line > UINT16_MAX ? LINE_UNKNOWN : (int)best_line;
}

/* The table follows the bytecodes. */
static int line_of(const struct jvm *jvm, uint64_t body, int bci)
{
    uint64_t start = jvm->code.const_method_bytes + jvm_uint(jvm, body + jvm->code.const_method_code_size, 2);
    uint64_t end = jvm_uint(jvm, body + jvm->code.const_method_size_words, sizeof(int32_t)) * WORD;
    size_t length = end > start ? MIN(end - start, LINE_TABLE_BYTES_LIMIT) : 0;
    g_autofree uint8_t *bytes = g_malloc(length + 1);
    struct varints table = {bytes, bytes + length, jvm->metadata.varint_excluded, false};

    if (!(jvm_uint(jvm, body + jvm->metadata.const_method_flags, 2) & HAS_LINE_TABLE) ||
        !jvm_read(jvm, body + start, bytes, length))
        return LINE_UNKNOWN;
    return search_line_table(&table, MAX(bci, 0)); /* -1 is a synchronized method's entry */
}

static bool is_hidden(const struct jvm *jvm, uint64_t method, uint64_t body, const char *holder)
{
    const struct metadata_layout *layout = &jvm->metadata;

    if (!layout->hidden_bit)
        return strstr(holder, "$$Lambda$") || g_str_has_prefix(holder, "java.lang.invoke.LambdaForm");
    return jvm_uint(jvm, (layout->hidden_in_const_method ? body : method) + layout->hidden_flags, 2) &
           layout->hidden_bit;
}

static char *source_file_of(const struct jvm *jvm, uint64_t pool, uint64_t klass)
{
    const struct metadata_layout *layout = &jvm->metadata;

    if (layout->source_file_in_pool)
        return pool_text(jvm, pool, jvm_uint(jvm, pool + layout->source_file_index, 2));
    return pool_text(jvm, jvm_word(jvm, klass + layout->klass_pool),
                     jvm_uint(jvm, klass + layout->source_file_index, 2));
}

const struct frame *method_frame(const struct jvm *jvm, struct names *names, struct position position)
{
    uint64_t body = body_of(jvm, position.method);
    uint64_t pool = pool_of(jvm, body);
    uint64_t klass = jvm_word(jvm, pool + jvm->code.pool_holder);
    g_autofree char *holder = class_name(jvm, klass);
    g_autofree char *name = pool_text(jvm, pool, jvm_uint(jvm, body + jvm->code.const_method_name_index, 2));
    g_autofree char *file = source_file_of(jvm, pool, klass);
    int line = method_is_native(jvm, position.method) ? LINE_NATIVE_METHOD : line_of(jvm, body, position.bci);

    if (!holder || !name)
        return NULL;
    return names_frame(
        names, (struct frame){holder, name, file, line,
                              is_hidden(jvm, position.method, body, holder) ? FRAME_HIDDEN : FRAME_JAVA});
}

char *method_signature(const struct jvm *jvm, uint64_t method)
{
    uint64_t body = body_of(jvm, method);

    return pool_text(jvm, pool_of(jvm, body),
                     jvm_uint(jvm, body + jvm->metadata.const_method_signature_index, 2));
}

bool method_is_still_there(const struct jvm *jvm, const struct raw_frame *raw)
{
    uint64_t code = body_of(jvm, raw->place) + jvm->code.const_method_bytes;

    return describe_bytecode(jvm, raw->place, code + raw->facts.detail) == raw->facts.bits;
}
