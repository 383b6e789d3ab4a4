#include "output/html/html.h"

#include "output/html/assets.h"
#include "output/html/data.h"

static char *digest_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof(digest);

    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* Inside a script element, only a `<` can end the data. */
static int write_data(const char *json, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (json[i] == '<')
            fputs("\\u003c", out);
        else
            fputc(json[i], out);
    }
    return 0;
}

void html_write_report(FILE *out, const struct report *report, const struct format_options *options)
{
    g_autofree char *style_digest = digest_of(HTML_STYLE), *script_digest = digest_of(HTML_SCRIPT);
    json_t *data = html_data(report, options);

    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
            "form-action 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>jleakbpf report</title>\n<style>%s</style>\n%s"
            "<script type=\"application/json\" id=\"data\">",
            style_digest, script_digest, HTML_STYLE, HTML_BODY);
    json_dump_callback(data, write_data, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
    fprintf(out, "</script>\n<script>%s</script>\n</html>\n", HTML_SCRIPT);
    json_decref(data);
}
