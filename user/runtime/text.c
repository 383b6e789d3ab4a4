#include "runtime/text.h"

#include <glib.h>

enum {
    REPLACEMENT_CHARACTER = 0xfffd,
    SURROGATE_MASK = 0xfc00,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
};

/* Java text may hold NULs and lone surrogates, which GLib refuses. */
static char *from_utf16(gunichar2 *units, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        guint kind = units[i] & SURROGATE_MASK;

        if (kind == HIGH_SURROGATE && i + 1 < count && (units[i + 1] & SURROGATE_MASK) == LOW_SURROGATE)
            i++;
        else if (!units[i] || kind == HIGH_SURROGATE || kind == LOW_SURROGATE)
            units[i] = REPLACEMENT_CHARACTER;
    }
    return g_utf16_to_utf8(units, (glong)count, NULL, NULL, NULL);
}

char *text_from_symbol(const uint8_t *bytes, size_t length)
{
    g_autofree gunichar2 *units = g_new0(gunichar2, length + 1);
    size_t count = 0;

    for (size_t i = 0; i < length; i += g_utf8_skip[bytes[i]]) {
        gunichar unit = i + g_utf8_skip[bytes[i]] <= length ? g_utf8_get_char((const char *)bytes + i) : 0;

        units[count++] = unit <= G_MAXUINT16 ? unit : 0;
    }
    return from_utf16(units, count);
}

char *text_from_java(const struct java_text *text)
{
    gunichar2 units[sizeof(text->words)] = {0};
    size_t bytes = MIN(text->bytes, sizeof(text->words));

    if (text->is_utf16) {
        memcpy(units, text->words, bytes);
        return from_utf16(units, bytes / sizeof(*units));
    }
    for (size_t i = 0; i < bytes; i++)
        units[i] = ((const uint8_t *)text->words)[i];
    return from_utf16(units, bytes);
}

char *text_class_name(const char *internal)
{
    static const char codes[] = "BCDFIJSZ";
    static const char *const primitives[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    size_t dimensions = strspn(internal, "[");
    const char *element = internal + dimensions;
    const char *code = dimensions && *element ? strchr(codes, *element) : NULL;
    GString *name = g_string_new(code ? primitives[code - codes] : element);

    if (dimensions && *element == 'L' && g_str_has_suffix(element, ";"))
        g_string_erase(g_string_truncate(name, name->len - 1), 0, 1);
    g_strdelimit(name->str, "/", '.');
    g_string_replace(name, "+0x", "/0x", 0); /* a hidden class */
    while (dimensions--)
        g_string_append(name, "[]");
    return g_string_free(name, FALSE);
}
