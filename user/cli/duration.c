#include "cli/duration.h"

#include <glib.h>

#define LONGEST_S (100 * 365 * 86400.0)

static const struct {
    const char *suffix;
    double seconds;
} UNITS[] = {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};

/* Steps over the unit. 0 if there is none. */
static double take_unit(const char **text)
{
    for (guint i = 0; i < G_N_ELEMENTS(UNITS); i++) {
        size_t length = strlen(UNITS[i].suffix);

        if (!g_ascii_strncasecmp(*text, UNITS[i].suffix, length)) {
            *text += length;
            return UNITS[i].seconds;
        }
    }
    return 0;
}

bool duration_parse(const char *text, double *seconds)
{
    double total = 0;

    for (const char *rest = text; *rest;) {
        /* strtod alone would also take signs, hexadecimal and "inf". */
        size_t digits = strspn(rest, "0123456789.");
        bool bare = rest == text && !rest[digits];
        char *end;
        double number = g_ascii_strtod(rest, &end);

        if (!digits || end != rest + digits)
            return false;
        rest = end;

        double unit = bare ? 1 : take_unit(&rest);

        if (!unit)
            return false;
        total += number * unit;
    }
    *seconds = total;
    return total > 0 && total <= LONGEST_S;
}
