#include "cli/publisher.h"

#include "cli/console.h"
#include "cli/destination.h"
#include "output/formats.h"

struct output {
    struct destination *destination;
    const struct format *format;
    bool failed;
};

struct publisher {
    pid_t pid;
    struct format_options format_options;
    GArray *outputs;
    guint published;
};

struct job {
    const struct publisher *publisher;
    const struct output *output;
    const struct report *report;
};

static void add_output(struct publisher *publisher, struct destination *destination, const char *path)
{
    struct output output = {.destination = destination, .format = format_for_path(path)};

    g_array_append_val(publisher->outputs, output);
}

struct publisher *publisher_open(const struct options *options, GError **error)
{
    struct publisher *publisher = g_new0(struct publisher, 1);

    publisher->pid = options->pid;
    publisher->format_options.top = options->top;
    publisher->format_options.list_objects = options->list_objects;
    publisher->outputs = g_array_new(false, false, sizeof(struct output));
    for (guint i = 0; i < options->report_paths->len; i++) {
        const char *path = options->report_paths->pdata[i];
        struct destination *destination = destination_open(path, error);

        if (!destination) {
            publisher_free(publisher);
            return NULL;
        }
        add_output(publisher, destination, path);
    }
    /* Last, since a pager can keep it waiting. */
    add_output(publisher, destination_stdout(), ".txt");
    return publisher;
}

void publisher_free(struct publisher *publisher)
{
    if (!publisher)
        return;
    for (guint i = 0; i < publisher->outputs->len; i++)
        destination_free(g_array_index(publisher->outputs, struct output, i).destination);
    g_array_unref(publisher->outputs);
    g_free(publisher);
}

static void write_job(FILE *out, const void *context)
{
    const struct job *job = context;

    if (job->publisher->published && destination_is_stdout(job->output->destination))
        fputs("\n========================================\n\n", out);
    job->output->format->write(out, job->report, &job->publisher->format_options);
}

bool publisher_write(struct publisher *publisher, const struct report *report)
{
    bool all_written = true;

    console_clear_status();
    for (guint i = 0; i < publisher->outputs->len; i++) {
        struct output *output = &g_array_index(publisher->outputs, struct output, i);
        g_autoptr(GError) error = NULL;

        if (destination_replace(output->destination, write_job, &(struct job){publisher, output, report},
                                &error))
            continue;
        if (!output->failed)
            console_error(publisher->pid, error);
        output->failed = true;
        all_written = false;
    }
    publisher->published++;
    return all_written;
}
