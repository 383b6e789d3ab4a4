#include "cli/publisher.h"

#include "base/clock.h"
#include "capture/save.h"
#include "cli/console.h"
#include "cli/destination.h"
#include "cli/paths.h"
#include "formats/formats.h"

/* A capture is rewritten whole. So the longer the trace and the larger the file, the more seldom that is. */
#define SHORTEST_SAVE_INTERVAL_S 0.5
#define LONGEST_SAVE_INTERVAL_S 30.0
#define SAVES_PER_TRACE 20
#define SAVE_REST_FACTOR 10

struct output {
    struct destination *destination;
    const struct format *format;
    GError *error; /* its first */
    bool is_reported;
};

struct publisher {
    pid_t pid;
    struct format_options format_options;
    GArray *outputs;
    guint published;
    bool has_capture;

    /* While there is a saver, it owns the captures among the outputs, and the rest of these. */
    GThread *saver;
    gint is_saving;
    struct report *saved;
    double opened_s, next_save_s;
};

struct job {
    const struct publisher *publisher;
    const struct output *output;
    const struct report *report;
};

static bool is_capture(const struct format *format)
{
    return format->write == capture_write;
}

static bool add_output(struct publisher *publisher, const char *path, GError **error)
{
    struct output output = {.format = format_for_path(path)};

    publisher->has_capture |= is_capture(output.format);
    output.destination =
        is_capture(output.format) ? destination_reserve(path, error) : destination_open(path, error);
    return output.destination && g_array_append_val(publisher->outputs, output);
}

/* Its second reservation would fail, and blame another trace. */
static bool repeats_a_capture(const GPtrArray *paths, guint index)
{
    for (guint i = 0; i < index && is_capture(format_for_path(paths->pdata[index])); i++) {
        if (paths_name_one_file(paths->pdata[i], paths->pdata[index]))
            return true;
    }
    return false;
}

struct publisher *publisher_open(const struct options *options, struct format_options format_options,
                                 GError **error)
{
    struct publisher *publisher = g_new(struct publisher, 1);

    *publisher = (struct publisher){options->pid, format_options,
                                    g_array_new(false, false, sizeof(struct output)), .opened_s = now_s()};
    for (guint i = 0; i < options->report_paths->len; i++) {
        if (!repeats_a_capture(options->report_paths, i) &&
            !add_output(publisher, options->report_paths->pdata[i], error)) {
            publisher_free(publisher);
            return NULL;
        }
    }
    /* Last, since a pager can keep it waiting. */
    g_array_append_vals(
        publisher->outputs,
        &(struct output){.destination = destination_stdout(), .format = format_for_path(".txt")}, 1);
    return publisher;
}

static void report_first_error(const struct publisher *publisher, struct output *output)
{
    if (output->error && !output->is_reported)
        console_error(publisher->pid, output->error);
    output->is_reported = output->error;
}

static void await_saver(struct publisher *publisher)
{
    if (publisher->saver)
        g_thread_join(g_steal_pointer(&publisher->saver));
    for (guint i = 0; i < publisher->outputs->len; i++)
        report_first_error(publisher, &g_array_index(publisher->outputs, struct output, i));
}

void publisher_free(struct publisher *publisher)
{
    if (!publisher)
        return;
    await_saver(publisher);
    for (guint i = 0; i < publisher->outputs->len; i++) {
        destination_free(g_array_index(publisher->outputs, struct output, i).destination);
        g_clear_error(&g_array_index(publisher->outputs, struct output, i).error);
    }
    g_array_unref(publisher->outputs);
    g_free(publisher);
}

bool publisher_needs_objects(const struct publisher *publisher)
{
    return publisher->has_capture || publisher->format_options.list_objects;
}

static void write_job(FILE *out, const void *context)
{
    const struct job *job = context;

    if (destination_is_stdout(job->output->destination) && job->publisher->published)
        fputs("\n========================================\n\n", out);
    job->output->format->write(out, job->report, &job->publisher->format_options);
}

static bool write_output(const struct publisher *publisher, struct output *output,
                         const struct report *report)
{
    return destination_replace(output->destination, write_job, &(struct job){publisher, output, report},
                               output->error ? NULL : &output->error);
}

bool publisher_write(struct publisher *publisher, const struct report *report)
{
    bool all_written = true;

    await_saver(publisher);
    console_clear_status();
    for (guint i = 0; i < publisher->outputs->len; i++) {
        struct output *output = &g_array_index(publisher->outputs, struct output, i);

        all_written &= write_output(publisher, output, report);
        report_first_error(publisher, output);
    }
    publisher->published++;
    return all_written;
}

static gpointer save(gpointer context)
{
    struct publisher *publisher = context;
    double began_s = now_s();
    double interval_s = CLAMP((began_s - publisher->opened_s) / SAVES_PER_TRACE, SHORTEST_SAVE_INTERVAL_S,
                              LONGEST_SAVE_INTERVAL_S);

    for (guint i = 0; i < publisher->outputs->len; i++) {
        if (is_capture(g_array_index(publisher->outputs, struct output, i).format))
            write_output(publisher, &g_array_index(publisher->outputs, struct output, i), publisher->saved);
    }
    g_clear_pointer(&publisher->saved, report_free);
    publisher->next_save_s = began_s + MAX(interval_s, (now_s() - began_s) * SAVE_REST_FACTOR);
    g_atomic_int_set(&publisher->is_saving, false);
    return NULL;
}

bool publisher_can_save(struct publisher *publisher)
{
    if (!publisher->has_capture || g_atomic_int_get(&publisher->is_saving))
        return false;
    await_saver(publisher);
    return true;
}

bool publisher_wants_save(struct publisher *publisher)
{
    return publisher_can_save(publisher) && now_s() >= publisher->next_save_s;
}

void publisher_save(struct publisher *publisher, struct report *report)
{
    publisher->saved = report;
    publisher->is_saving = true;
    publisher->saver = g_thread_new("save", save, publisher);
}
