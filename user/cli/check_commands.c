#include "cli/check_commands.h"

#include <unistd.h>

#include "cli/console.h"
#include "cli/exit_status.h"
#include "output/page.h"
#include "output/quantity.h"
#include "output/vocabulary.h"
#include "target/kernel.h"
#include "target/placement.h"
#include "target/process_list.h"
#include "trace/groundwork.h"
#include "trace/probes.h"

enum {
    LIST_COLUMNS = 7,
};

static char *queue_text(struct runtime *runtime)
{
    return g_strdup(runtime->heap_high ? count_text(runtime->kind->queue_length(runtime)).text : "-");
}

static bool gets_lines(const struct groundwork *groundwork, enum resource resource)
{
    return resource ? !groundwork->identity.untraced_because[resource]
                    : groundwork->settings.samples && groundwork->settings.following.is_on;
}

static char *coverage_text(const struct groundwork *groundwork)
{
    GString *text = g_string_new(groundwork->runtime->heap_high ? "holders and accounts" : "accounts");
    guint count = 0;

    for (enum resource resource = RESOURCE_NONE; resource < RESOURCE_COUNT; resource++) {
        if (gets_lines(groundwork, resource))
            g_string_append_printf(text, "%s%s", count++ ? ", " : "; lines for ",
                                   resource ? resource_row(resource)->noun : "heap objects");
    }
    g_string_append(text, count ? "" : "; no lines");
    return g_string_free(
        g_string_append(text, groundwork->runtime->moves_objects_unseen ? "; no finalizer queue" : ""),
        false);
}

static char *tracing_text(const struct groundwork *groundwork, const GError *error)
{
    const struct jvm_identity *identity = &groundwork->identity;
    g_autofree char *coverage = error ? NULL : coverage_text(groundwork);

    if (error)
        return g_strconcat("no: ", error->message, NULL);
    if (gets_lines(groundwork, RESOURCE_NONE))
        return g_strdup("yes");
    if (identity->unfollowed_because && !identity->symbols_wanted && !identity->no_probes_because)
        return g_strdup_printf("counts only: %s. It gets %s", identity->unfollowed_because, coverage);
    return g_strdup_printf("partly: %s. It gets %s",
                           identity->unfollowed_because ?: "this build cannot be sampled", coverage);
}

static void add_row(GPtrArray *cells, pid_t pid, struct names *names, const GError *kernel_error)
{
    __attribute__((cleanup(groundwork_clear))) struct groundwork groundwork;
    g_autoptr(GError) error = NULL;
    bool is_known =
        groundwork_lay(pid, &(struct tracer_options){0}, kernel_error, names, &groundwork, &error);
    struct placement placement = placement_of(pid, names);
    char *row[LIST_COLUMNS] = {
        g_strdup_printf("%d", pid),
        g_strdup(groundwork.identity.main_class ?: "-"),
        g_strdup(groundwork.identity.java_version ?: "-"),
        g_strdup(groundwork.identity.collector ?: "-"),
        placement.pod ? g_strjoin("/", placement.pod_namespace, placement.pod, placement.container, NULL)
                      : g_strndup(placement.container_id ?: "-", SHORT_CONTAINER_ID_DIGITS),
        is_known ? queue_text(groundwork.runtime) : g_strdup("-"),
        tracing_text(&groundwork, error),
    };

    for (int i = 0; i < LIST_COLUMNS; i++) {
        g_ptr_array_add(cells, page_escape(row[i]));
        g_free(row[i]);
    }
}

static void print_table(const GPtrArray *cells)
{
    guint widths[LIST_COLUMNS] = {0};

    for (guint i = 0; i < cells->len; i++)
        widths[i % LIST_COLUMNS] = MAX(widths[i % LIST_COLUMNS], page_columns(cells->pdata[i]));
    for (guint i = 0; i < cells->len; i++) {
        fputs(cells->pdata[i], stdout);
        if (i % LIST_COLUMNS == LIST_COLUMNS - 1)
            putchar('\n');
        else
            printf("%*s", (int)(widths[i % LIST_COLUMNS] + 2 - page_columns(cells->pdata[i])), "");
    }
}

int list_command(const struct options *options)
{
    static const char *const HEADINGS[LIST_COLUMNS] = {"PID",       "MAIN CLASS", "JDK",      "COLLECTOR",
                                                       "CONTAINER", "QUEUE",      "TRACEABLE"};
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) pids = process_list();
    g_autoptr(GError) kernel_error = NULL;
    struct names *names = names_new();

    kernel_check(&kernel_error);
    for (int i = 0; i < LIST_COLUMNS; i++)
        g_ptr_array_add(cells, g_strdup(HEADINGS[i]));
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, struct listed_process, i).pid;

        if (process_matches(pid, options->selection.match) && process_runs_jvm(pid))
            add_row(cells, pid, names, kernel_error);
    }
    print_table(cells);
    if (kernel_error)
        console_say("No probe can be loaded: %s", kernel_error->message);
    if (geteuid() != 0)
        console_say("Other users' JVMs are not shown. Run this with sudo to see them.");
    else if (cells->len == LIST_COLUMNS && options->selection.match)
        console_say("No JVM's command line matches --match. Leave it out to see them all.");
    else if (cells->len == LIST_COLUMNS)
        console_say("No JVM was found. From inside a container, only its own processes can be seen.");
    names_free(names);
    return STATUS_DONE;
}

static bool print_result(const char *when_met, GError *error)
{
    page_print(stdout, 0, 6, "%s  %s", error ? "FAIL" : "ok  ", error ? error->message : when_met);
    if (error)
        g_error_free(error);
    return !error;
}

static bool print_coverage(const struct groundwork *groundwork)
{
    const struct jvm_identity *jvm = &groundwork->identity;
    g_autofree char *coverage = coverage_text(groundwork);

    page_print(stdout, 0, 6, "ok    pid %d runs Java %s with %s", jvm->pid, jvm->java_version,
               jvm->collector);
    page_print(stdout, 0, 6, "note  it gets %s", coverage);
    if (jvm->no_probes_because)
        return false;
    if (jvm->symbols_wanted)
        page_print(stdout, 0, 6, "FAIL  libjvm.so is stripped, so heap objects get no lines. %s",
                   jvm->symbols_wanted);
    else if (jvm->unfollowed_because)
        page_print(stdout, 0, 6, "FAIL  objects can only be counted, as %s. %s", jvm->unfollowed_because,
                   doubt_words(DOUBT_NOT_FOLLOWED)->remedy);
    for (enum resource resource = FIRST_RESOURCE; resource < RESOURCE_COUNT; resource++) {
        if (jvm->untraced_because[resource])
            page_print(stdout, 0, 6, "note  %s not traced: %s", resource_row(resource)->subject,
                       jvm->untraced_because[resource]);
    }
    if (groundwork->sampling.refills_unseen)
        page_print(stdout, 0, 6,
                   "note  samples will be scarce. Start the JVM with -XX:-FastTLABRefill for more.");
    return !jvm->unfollowed_because;
}

/* The probes are loaded but not attached, so the JVM is only read. */
static bool check_jvm(const struct options *options)
{
    struct tracer_options wanted = {.max_objects = 1, .symbols_path = options->symbols_path};
    struct names *names = names_new();
    struct groundwork groundwork;
    GError *error = NULL;
    g_autoptr(GError) refusal = NULL;
    bool is_fit;

    kernel_check(&refusal);
    is_fit = groundwork_lay(options->pid, &wanted, refusal, names, &groundwork, &error);
    if (!is_fit)
        g_prefix_error(&error, "pid %d: ", options->pid);
    is_fit = is_fit ? print_coverage(&groundwork) : print_result(NULL, g_steal_pointer(&error));
    if (is_fit) {
        probes_free(probes_load(&groundwork.plan, &groundwork.settings, &error));
        is_fit = print_result("the kernel accepts the probes for this JVM", error);
    }
    groundwork_clear(&groundwork);
    names_free(names);
    return is_fit;
}

int doctor_command(const struct options *options)
{
    bool is_fit = true;

    for (const struct kernel_need *need = KERNEL_NEEDS; need->check; need++) {
        GError *error = NULL;

        need->check(&error);
        is_fit &= print_result(need->when_met, error);
    }
    if (options->pid)
        is_fit &= check_jvm(options);
    return is_fit ? STATUS_DONE : STATUS_FAILED;
}
