#include "output/page.h"

#include <stdbool.h>

static bool is_harmless(gunichar character)
{
    switch (g_unichar_type(character)) {
    case G_UNICODE_CONTROL:
    case G_UNICODE_FORMAT:
    case G_UNICODE_UNASSIGNED:
    case G_UNICODE_LINE_SEPARATOR:
    case G_UNICODE_PARAGRAPH_SEPARATOR:
        return false;
    default:
        return true;
    }
}

char *page_escape(const char *text)
{
    GString *safe = g_string_new(NULL);

    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);

        if (!g_unichar_validate(character)) {
            g_string_append_printf(safe, "\\x%02x", (guchar)*text++);
            continue;
        }
        if (is_harmless(character))
            g_string_append_unichar(safe, character);
        else if (character <= 0xffff)
            g_string_append_printf(safe, "\\u%04x", character);
        else
            g_string_append_printf(safe, "\\U%08x", character);
        text = g_utf8_next_char(text);
    }
    return g_string_free(safe, false);
}

static guint first_character_columns(const char *text)
{
    gunichar character = g_utf8_get_char(text);

    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

guint page_columns(const char *text)
{
    guint columns = 0;

    for (; *text; text = g_utf8_next_char(text))
        columns += first_character_columns(text);
    return columns;
}

const char *page_fit(const char *text, guint columns)
{
    for (; *text && first_character_columns(text) <= columns; text = g_utf8_next_char(text))
        columns -= first_character_columns(text);
    return text;
}

/* Java writes these two locations with a space. */
static bool can_break_at(const char *text)
{
    return !*text ||
           (*text == ' ' && !g_str_has_prefix(text, " Method)") && !g_str_has_prefix(text, " Source)"));
}

/* At the last space that fits. A word wider than the page overruns it, unless it is longer than any honest
 * one. */
static const char *line_end(const char *text, guint columns)
{
    const char *limit = page_fit(text, columns), *longest = page_fit(text, PAGE_LONGEST_WORD);

    for (const char *end = limit; end > text; end--)
        if (can_break_at(end))
            return end;
    for (const char *end = limit; end <= longest; end++)
        if (can_break_at(end))
            return end;
    return limit;
}

void page_print_unwrapped(FILE *out, guint indent, const char *text)
{
    g_autofree char *safe = page_escape(text);

    if (page_columns(safe) > PAGE_LONGEST_WORD)
        page_print(out, indent, 4, "%s", text);
    else
        fprintf(out, "%*s%s\n", indent, "", safe);
}

void page_print(FILE *out, guint indent, guint hanging, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *safe = page_escape(raw);
    guint margin = indent;

    for (const char *text = safe; *text; margin = indent + hanging) {
        const char *end = line_end(text, PAGE_COLUMNS - margin);

        fprintf(out, "%*s%.*s\n", margin, "", (int)(end - text), text);
        text = end + strspn(end, " ");
    }
}
