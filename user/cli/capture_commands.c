#include "cli/capture_commands.h"

#include "capture/load.h"
#include "cli/console.h"
#include "cli/exit_status.h"
#include "cli/leak_gate.h"
#include "cli/publisher.h"
#include "output/diff.h"
#include "output/diff_accounts.h"
#include "output/diff_holders.h"
#include "output/whois.h"

typedef enum exit_status capture_reader(const struct options *options, const struct capture *capture,
                                        GError **error);

/* The capture is the first operand. */
static int with_capture(const struct options *options, capture_reader *read)
{
    g_autoptr(GError) error = NULL;
    struct capture *capture = capture_load(options->operands->pdata[0], options->filter, &error);
    enum exit_status status = capture ? read(options, capture, &error) : STATUS_FAILED;

    if (error)
        console_error(0, error);
    capture_free(capture);
    return status;
}

static enum exit_status publish(const struct options *options, const struct capture *capture, GError **error)
{
    struct format_options format = {.top = options->top ?: capture->options.top,
                                    .list_objects = options->list_objects || capture->options.list_objects};
    struct publisher *publisher = publisher_open(options, format, error);
    bool is_written = publisher && publisher_write(publisher, capture->report);

    publisher_free(publisher);
    if (!is_written)
        return STATUS_FAILED;
    return options->fail_on_leak ? leak_gate_judge(capture->report) : STATUS_DONE;
}

int report_command(const struct options *options)
{
    return with_capture(options, publish);
}

/* NULL unless it has one JVM, and that was surveyed. */
static const struct jvm_report *surveyed_jvm(const struct report *report)
{
    const struct jvm_report *jvm =
        report->jvms->len == 1 ? &g_array_index(report->jvms, struct jvm_report, 0) : NULL;

    return jvm && jvm->survey ? jvm : NULL;
}

static bool is_traced(const struct report *report)
{
    return !surveyed_jvm(report) || !surveyed_jvm(report)->is_untraced;
}

static enum exit_status compare(const struct options *options, const struct capture *before, GError **error)
{
    g_autoptr(Capture) after = capture_load(options->operands->pdata[1], options->filter, error);

    if (!after)
        return STATUS_FAILED;
    if (is_traced(before->report) && is_traced(after->report)) {
        diff_write(stdout, before->report, after->report, options->top ?: TOP_DEFAULT);
    } else if (surveyed_jvm(before->report) && surveyed_jvm(after->report)) {
        diff_write_holders(stdout, surveyed_jvm(before->report), surveyed_jvm(after->report),
                           options->top ?: TOP_DEFAULT);
        diff_write_accounts(stdout, before->report, after->report);
    } else {
        fail(error, "one capture has only a survey of a heap, and the other has none. Give two traces, or "
                    "two surveys.");
        return STATUS_FAILED;
    }
    return STATUS_DONE;
}

int diff_command(const struct options *options)
{
    return with_capture(options, compare);
}

/* Heap analysers print an address after a # or an @. */
static struct object_query parse_query(const char *operand)
{
    g_autofree char *copy = g_strstrip(g_ascii_strdown(operand, -1));
    const char *text = copy + strspn(copy, "@# ");
    struct object_query query = {.is_address = g_str_has_prefix(text, "0x")};
    guint64 number;

    if (!g_ascii_string_to_unsigned(text + (query.is_address ? strlen("0x") : 0), query.is_address ? 16 : 10,
                                    0, G_MAXUINT64, &number, NULL))
        options_refuse("whois takes an id, such as 4711, or an address, such as 0xfe01a3c8, not '%s'",
                       operand);
    query.number = number;
    return query;
}

/* NULL if every JVM's objects were followed. */
static char *explain_blindness(const struct report *report)
{
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        if (jvm->is_untraced)
            return g_strdup("This capture is one survey, which lists no objects. Record a trace instead.");
        if (jvm_blind_because(jvm))
            return g_strdup_printf("The objects of pid %d were not followed, as %s.", jvm->identity.pid,
                                   jvm_blind_because(jvm));
    }
    return NULL;
}

static char *explain_absence(const struct report *report, bool is_address)
{
    bool hides_sites = false, forgot_dumps = false;

    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        hides_sites |= jvm->hidden_sites > 0;
        forgot_dumps |= jvm->lost[LOSS_DUMP_FORGOTTEN] > 0;
    }
    return explain_blindness(report)
               ?: g_strdup_printf(
                      "It was %s%smade before the attach, not sampled, or freed; try another of its kind%s.",
                      hides_sites ? "left out by --class, " : "",
                      forgot_dumps ? "only in a heap dump that is no longer kept, " : "",
                      is_address ? "" : ", or write an address with 0x");
}

static enum exit_status list_queued(G_GNUC_UNUSED const struct options *options,
                                    const struct capture *capture, G_GNUC_UNUSED GError **error)
{
    g_autofree char *cause = NULL;

    if (whois_write_queued(stdout, capture->report))
        return STATUS_DONE;
    cause = explain_blindness(capture->report);
    console_say("jleakbpf: no tracked object is known to have been queued for finalization. %s",
                cause
                    ?: "Only those made after the attach are tracked; `jleakbpf report` counts the others.");
    return STATUS_FAILED;
}

static enum exit_status identify(const struct options *options, const struct capture *capture,
                                 G_GNUC_UNUSED GError **error)
{
    guint count = options->operands->len - 1;
    g_autofree struct object_query *queries = g_new(struct object_query, count);
    enum exit_status status = STATUS_DONE;

    for (guint i = 0; i < count; i++)
        queries[i] = parse_query(options->operands->pdata[i + 1]);
    whois_write(stdout, capture->report, queries, count);
    for (guint i = 0; i < count; i++) {
        if (queries[i].matches)
            continue;

        g_autofree char *cause = explain_absence(capture->report, queries[i].is_address);

        console_say("jleakbpf: no tracked object has the %s %s. %s", queries[i].is_address ? "address" : "id",
                    (const char *)options->operands->pdata[i + 1], cause);
        status = STATUS_FAILED;
    }
    return status;
}

int whois_command(const struct options *options)
{
    return with_capture(options, options->list_queued ? list_queued : identify);
}
