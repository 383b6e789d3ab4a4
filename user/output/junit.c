#include "output/junit.h"

#include "judge/gate.h"
#include "output/page.h"
#include "output/summary.h"
#include "output/text.h"

#define NO_VERDICT "A leak cannot be ruled out"

static const char *const ELEMENTS[] = {[GATE_FAILED] = "failure", [GATE_UNSURE] = "error"};

/* XML has no way to spell a control character. */
static char *attribute(const char *text)
{
    g_autofree char *printable = page_escape(text);

    return g_markup_escape_text(printable, -1);
}

static char *text_of(const struct jvm_report *jvm, const struct format_options *options)
{
    g_autoptr(GArray) one = g_array_append_vals(g_array_new(false, false, sizeof(*jvm)), jvm, 1);
    g_autofree char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    text_write_report(out, &(struct report){.jvms = one}, options);
    fclose(out);
    return g_markup_escape_text(text, -1);
}

/* A CI server follows a test from build to build by its name, so that has no pid, nor the time in the name of
 * Surefire's jar. */
static char *test_name(const struct jvm_report *jvm, GHashTable *counts)
{
    g_autoptr(GRegex) stamp = g_regex_new("[-_]?[0-9]{8,}[_0-9]*", G_REGEX_RAW, 0, NULL);
    char *name = g_regex_replace_literal(stamp, jvm->identity.main_class ?: "java", -1, 0, "", 0, NULL);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, name)) + 1;
    char *numbered = count > 1 ? g_strdup_printf("%s #%u", name, count) : g_strdup(name);

    g_hash_table_insert(counts, name, GUINT_TO_POINTER(count));
    return numbered;
}

static void write_case(FILE *out, const char *name, double seconds, enum gate_outcome outcome,
                       const char *message, const char *escaped_text)
{
    g_autofree char *safe_name = attribute(name), *safe_message = attribute(message);

    fprintf(out, "    <testcase classname=\"jleakbpf\" name=\"%s\" time=\"%.3f\">\n", safe_name, seconds);
    if (outcome == GATE_EXCUSED)
        fprintf(out, "      <skipped message=\"%s\"/>\n", safe_message);
    if (outcome <= GATE_UNSURE)
        fprintf(out, "      <%s type=\"%s\" message=\"%s\">%s</%s>\n", ELEMENTS[outcome],
                outcome == GATE_FAILED ? "leak" : "no verdict", safe_message, escaped_text,
                ELEMENTS[outcome]);
    else
        fprintf(out, "      <system-out>%s</system-out>\n", escaped_text);
    fputs("    </testcase>\n", out);
}

static char *reason_of(struct gate_ruling ruling)
{
    return g_strdup_printf("%s, as %s. %s", ruling.outcome == GATE_UNSURE ? NO_VERDICT : "It is not judged",
                           ruling.cause, ruling.next_step);
}

static void write_jvm(FILE *out, const struct report *report, const struct jvm_report *jvm, GHashTable *names,
                      const struct format_options *options)
{
    struct gate_ruling ruling = gate_rule(report, jvm);
    g_autofree char *name = test_name(jvm, names), *text = text_of(jvm, options);
    g_autofree char *message = ruling.cause ? reason_of(ruling) : summary_sentence(jvm);

    write_case(out, name, jvm->duration_s, ruling.outcome, message, text);
}

void junit_write_report(FILE *out, const struct report *report, const struct format_options *options)
{
    const struct jvm_report *jvms = (const struct jvm_report *)report->jvms->data;
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *absent = gate_explain_absent(report);
    guint counts[GATE_PASSED + 1] = {[GATE_UNSURE] = absent != NULL};
    guint tests = report->jvms->len + counts[GATE_UNSURE];
    double seconds = 0;

    for (guint i = 0; i < report->jvms->len; i++) {
        counts[gate_rule(report, &jvms[i]).outcome]++;
        seconds += jvms[i].duration_s;
    }
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"jleakbpf\" "
            "tests=\"%u\" "
            "failures=\"%u\" errors=\"%u\" skipped=\"%u\" time=\"%.3f\">\n",
            tests, counts[GATE_FAILED], counts[GATE_UNSURE], counts[GATE_EXCUSED], seconds);
    for (guint i = 0; i < report->jvms->len; i++)
        write_jvm(out, report, &jvms[i], names, options);
    if (absent) {
        g_autofree char *reason = g_strconcat(NO_VERDICT, ", as ", absent, NULL);

        write_case(out, "untraced JVMs", 0, GATE_UNSURE, reason, "");
    }
    fputs("  </testsuite>\n</testsuites>\n", out);
}
