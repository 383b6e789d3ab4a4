/* Text for a terminal. Class, method and thread names are hostile, so all of it passes through here. */
#pragma once

#include <glib.h>
#include <stdio.h>

enum {
    PAGE_COLUMNS = 100,
    PAGE_LONGEST_WORD = 300,
};

/* A copy in which control characters, invisible ones (bidi overrides among them) and bytes that are not UTF-8
 * are spelled out, as in \u001b. */
char *page_escape(const char *text);

/* Of text that has been escaped. */
guint page_columns(const char *text);
/* Where such text has to end to fit. */
const char *page_fit(const char *text, guint columns);

/* Writes one escaped line, which may overrun the page. */
void page_print_unwrapped(FILE *out, guint indent, const char *text);

/* Writes one escaped paragraph, wrapped to the page. Lines after the first are indented by `hanging` more. */
void page_print(FILE *out, guint indent, guint hanging, const char *format, ...) G_GNUC_PRINTF(4, 5);
