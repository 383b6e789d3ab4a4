#include "formats/formats.h"

#include "capture/save.h"
#include "output/collapsed.h"
#include "output/csv.h"
#include "output/html/html.h"
#include "output/json.h"
#include "output/junit.h"
#include "output/pprof/pprof.h"
#include "output/text.h"

// clang-format off
static const struct format FORMATS[] = {
    {".txt", text_write_report},
    {".json", json_write_report},
    {".html", html_write_report},
    {".csv", csv_write_report},
    {".xml", junit_write_report},
    {".collapsed", collapsed_write_report},
    {".pb.gz", pprof_write_report},
    {".jleak", capture_write},
};
// clang-format on

const struct format *format_for_path(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);

    for (guint i = 0; i < G_N_ELEMENTS(FORMATS); i++)
        if (g_str_has_suffix(lower, FORMATS[i].ending))
            return &FORMATS[i];
    return NULL;
}

char *format_endings(void)
{
    GString *endings = g_string_new(NULL);

    for (guint i = 0; i < G_N_ELEMENTS(FORMATS); i++)
        g_string_append_printf(endings, "%s%s", i ? ", " : "", FORMATS[i].ending);
    return g_string_free(endings, false);
}
