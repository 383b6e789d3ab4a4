#include "output/csv.h"

#include <inttypes.h>
#include <math.h>

#include "ledger/lines.h"
#include "output/holdings.h"
#include "output/page.h"
#include "output/stack_text.h"
#include "output/vocabulary.h"

#define SITE_HEADER                                                                                          \
    "pid,site,class,verdict,source,exact,created,live,queued,freed,unknown,live_bytes,queued_bytes,"         \
    "growth_bytes_per_minute,line,stack"
#define OBJECT_HEADER "pid,site,class,verdict,id,address,state,born_seconds,thread,line"

/* A spreadsheet runs a cell that starts like a formula, and in many locales starts a cell at a semicolon. */
static char *text_cell(const char *text)
{
    g_autofree char *safe = page_escape(text);
    GString *cell = g_string_new(safe);
    char first = safe[strspn(safe, " ")];

    g_string_replace(cell, ";", "\\u003b", 0);
    g_string_replace(cell, "\"", "\"\"", 0);
    g_string_prepend(cell, first && strchr("=+-@", first) ? "\"'" : "\"");
    return g_string_free(g_string_append_c(cell, '"'), false);
}

static char *stack_cell(const struct stack *stack, guint depth)
{
    g_autoptr(GString) frames = g_string_new(NULL);

    for (guint i = 0; i < MIN(depth, stack->depth); i++) {
        g_autofree char *frame = frame_text(stack->frames[i]);

        g_string_append_printf(frames, "%s%s", i ? " | " : "", frame);
    }
    if (depth > stack->depth && stack->end != STACK_COMPLETE)
        g_string_append_printf(frames, "%s" CUT_STACK_NAME, stack->depth ? " | " : "");
    return text_cell(frames->str);
}

static char *line_cell(const struct site_report *site)
{
    struct stack stack = stack_from_line(site->origin);

    return stack_cell(&stack, 1);
}

static void write_site(FILE *out, const char *first_cells, const struct site_report *site)
{
    const struct tally *tally = &site->tally;
    const uint64_t counts[] = {tally_created(tally), tally->live,       tally->queued,      tally->freed,
                               tally->unknown,       tally->live_bytes, tally->queued_bytes};
    struct stack stack = holding_stack(site);
    g_autofree char *line = line_cell(site), *frames = stack_cell(&stack, G_MAXUINT);

    fprintf(out, "%s,%s,%s", first_cells, source_word(site->origin->source),
            tally->estimated ? "false" : "true");
    for (guint i = 0; i < G_N_ELEMENTS(counts); i++)
        fprintf(out, ",%" PRIu64, counts[i]);
    fprintf(out, ",%lld,%s,%s\r\n", llround(site->growth.bytes_per_s * 60), line, frames);
}

static void write_objects(FILE *out, const char *first_cells, const struct site_report *site)
{
    g_autofree char *line = line_cell(site);

    for (guint i = 0; site->objects && i < site->objects->len && !ferror(out); i++) {
        const struct tracked_object *object = &g_array_index(site->objects, struct tracked_object, i);
        g_autofree char *thread = text_cell(object->thread ?: "");
        char born[G_ASCII_DTOSTR_BUF_SIZE];

        fprintf(out, "%s,%" PRIu64 ",0x%" PRIx64 ",%s,%s,%s,%s\r\n", first_cells, object->id, object->address,
                object->queued ? "queued" : "live",
                g_ascii_formatd(born, sizeof(born), "%.3f", object->born_s), thread, line);
    }
}

static bool lists_objects(const struct report *report, const struct format_options *options)
{
    for (guint i = 0; i < report->jvms->len; i++)
        if (g_array_index(report->jvms, struct jvm_report, i).objects_listed)
            return options->list_objects;
    return false;
}

void csv_write_report(FILE *out, const struct report *report, const struct format_options *options)
{
    bool by_object = lists_objects(report, options);

    fprintf(out, "%s\r\n", by_object ? OBJECT_HEADER : SITE_HEADER);
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        for (guint rank = 0; rank < jvm->sites->len && !ferror(out); rank++) {
            const struct site_report *site = &g_array_index(jvm->sites, struct site_report, rank);
            g_autofree char *class_name = text_cell(site->origin->class_name);
            g_autofree char *first_cells = g_strdup_printf("%d,%u,%s,%s", jvm->identity.pid, rank + 1,
                                                           class_name, verdict_word(site->verdict));

            (by_object ? write_objects : write_site)(out, first_cells, site);
        }
    }
}
