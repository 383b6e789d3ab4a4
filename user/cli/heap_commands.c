#include "cli/heap_commands.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "accounts/gauges.h"
#include "base/clock.h"
#include "capture/load.h"
#include "cli/console.h"
#include "cli/exit_status.h"
#include "cli/publisher.h"
#include "hprof/why.h"
#include "output/quantity.h"
#include "target/placement.h"

#define PROGRESS_INTERVAL_S 0.2

enum {
    MOST_NAME_BYTES = 256 << 20
};

static bool show_progress(G_GNUC_UNUSED void *context, uint64_t bytes)
{
    static double shown_s;

    if (now_s() > shown_s + PROGRESS_INTERVAL_S) {
        console_status("Surveying the heap: %s reached", bytes_text(bytes).text);
        shown_s = now_s();
    }
    return true;
}

static enum exit_status publish(struct publisher *publisher, struct jvm_identity identity,
                                struct heap_survey *survey, struct gauge_reading gauges)
{
    struct report *report = report_new();
    bool is_written;

    report_add_survey(report, identity, survey, gauges);
    is_written = publisher_write(publisher, report);
    report_free(report);
    return is_written ? STATUS_DONE : STATUS_FAILED;
}

static struct gauge_reading read_gauges(struct runtime *runtime, struct names *names)
{
    struct gauges *gauges = gauges_new(runtime, names);
    struct gauge_reading reading = gauges_read(gauges, (struct gauging){1, .wants_parts = true});

    gauges_free(gauges);
    return reading;
}

static enum exit_status survey_jvm(struct runtime *runtime, struct publisher *publisher, struct names *names,
                                   GError **error)
{
    struct jvm_identity identity = {
        .pid = process_pid(runtime->process),
        .placement = placement_of(process_pid(runtime->process), names),
        .main_class = runtime->main_class,
        .java_version = runtime->version,
        .collector = runtime->collector,
        .heap_max_bytes = runtime->heap_max_bytes,
    };
    struct heap_survey *survey =
        runtime->kind->survey(runtime, names, &(struct marking_client){.listener = show_progress}, error);

    return survey ? publish(publisher, identity, survey, read_gauges(runtime, names)) : STATUS_FAILED;
}

int heap_command(const struct options *options)
{
    g_autoptr(GError) error = NULL;
    struct publisher *publisher = publisher_open(options, options_for_formats(options), &error);
    struct runtime *runtime = publisher ? runtime_open(options->pid, &error) : NULL;
    struct names *names = names_new();
    enum exit_status status;

    names_limit(names, MOST_NAME_BYTES);
    status = runtime ? survey_jvm(runtime, publisher, names, &error) : STATUS_FAILED;
    if (error)
        console_error(options->pid, error);
    publisher_free(publisher);
    names_free(names);
    runtime_free(runtime);
    return status;
}

/* What it writes of a trace goes before the survey, and not into the line of progress. */
static struct heap_survey *ask(struct question *question, const struct jvm_report **traced, GError **error)
{
    struct heap_survey *survey;
    char *joined = NULL;
    size_t size;

    question->out = open_memstream(&joined, &size);
    if (!question->out)
        g_error("out of memory");
    survey = why_answer(question, traced, error);
    fclose(question->out);
    console_clear_status();
    if (size)
        printf("%s\n----------------------------------------\n\n", joined);
    fflush(stdout);
    free(joined);
    return survey;
}

static enum exit_status survey_dump(const char *path, struct question *question, struct publisher *publisher,
                                    GError **error)
{
    g_autofree char *name = g_filename_display_basename(path);
    const struct jvm_report *traced;
    struct heap_survey *survey;

    question->dump_fd =
        open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO is to be refused, not awaited */
    if (question->dump_fd < 0) {
        fail(error, "cannot open %s: %s. Give a heap dump that you may read.", path, g_strerror(errno));
        return STATUS_FAILED;
    }
    console_status("Reading %s", name);
    survey = ask(question, &traced, error);
    close(question->dump_fd);
    if (!survey) {
        g_prefix_error(error, "%s: ", path);
        return STATUS_FAILED;
    }
    survey->dump_name = names_string(question->names, name);
    return publish(publisher,
                   traced ? traced->identity : (struct jvm_identity){.java_version = "", .collector = ""},
                   survey, (struct gauge_reading){0});
}

int why_command(const struct options *options)
{
    const char *const *operands = (const char *const *)options->operands->pdata;
    struct question question = {.listener = show_progress, .top = options->top ?: TOP_DEFAULT};
    g_autoptr(Capture) capture = NULL;
    g_autoptr(GError) error = NULL;
    struct publisher *publisher = NULL;
    enum exit_status status = STATUS_FAILED;

    if (options->operands->len == 2)
        capture = capture_load(operands[0], options->filter, &error);
    else if (class_filter_is_set(options->filter))
        options_refuse("--class chooses among the sites of a capture, and `why` was given none");
    if (!error)
        publisher = publisher_open(options, options_for_formats(options), &error);
    question.trace = capture ? capture->report : NULL;
    question.names = names_new();
    if (publisher)
        status = survey_dump(operands[options->operands->len - 1], &question, publisher, &error);
    if (error)
        console_error(0, error);
    publisher_free(publisher);
    names_free(question.names);
    return status;
}
