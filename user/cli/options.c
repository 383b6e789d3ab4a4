#include "cli/options.h"

#include <argp.h>

#include "cli/duration.h"
#include "cli/exit_status.h"
#include "output/formats.h"
#include "output/page.h"
#include "trace/tracer.h"

#define TOP_DEFAULT 10

enum {
    KEY_TOP = 256,
    KEY_OBJECTS,
    KEY_MAX_OBJECTS,
    KEY_EVENTS,
    KEY_CLASS,
    KEY_FAIL_ON_LEAK,
    KEY_FRAMES,
};

static const struct argp_option OPTIONS[] = {
    {NULL, 0, NULL, 0, "What to trace:", 1},
    {"pid", 'p', "PID", 0, "The running JVM", 0},
    {"duration", 'd', "TIME", 0,
     "Stop after 500ms, 30s, 5m, 2h... (default: at Ctrl-C, or when the JVM ends)", 0},
    {"max-objects", KEY_MAX_OBJECTS, "N", 0,
     "Follow at most N objects at once (default: " G_STRINGIFY(MAX_OBJECTS_DEFAULT) ")", 0},
    {NULL, 0, NULL, 0, "What to report:", 2},
    {"class", KEY_CLASS, "GLOB", 0,
     "Only these classes, such as 'com.acme.*Conn'; dots or slashes, * and ?; repeatable. Exact on a JVM "
     "with "
     "-XX:+DTraceAllocProbes",
     0},
    {"frames", KEY_FRAMES, "java|full", 0, "With full, stacks also hold hidden, stub and native frames", 0},
    {"top", KEY_TOP, "N", 0,
     "Sites in the text report (default: " G_STRINGIFY(TOP_DEFAULT) "); JSON holds every site", 0},
    {"objects", KEY_OBJECTS, NULL, 0, "List each surviving object's id and address in the JSON report", 0},
    {"interval", 'i', "TIME", 0, "Also report this often, and refresh the -o files", 0},
    {"output", 'o', "FILE", 0, "Also write the report to FILE.txt or FILE.json; repeatable", 0},
    {"events", KEY_EVENTS, "FILE", 0, "Stream each tracked birth as JSON Lines; - is standard output", 0},
    {"fail-on-leak", KEY_FAIL_ON_LEAK, NULL, 0,
     "Exit with status 3 if there is a suspect, or the finalizer queue is stuck or keeps growing", 0},
    {0},
};

static const char HELP[] =
    "Names the lines of code that created a running JVM's leaking objects. The JVM needs "
    "no restart, flag or agent.\v"
    "Example: sudo jleakbpf -p 4242 -d 30s -o report.json\n\n"
    "Reports go to standard output, progress to standard error.\n"
    "Exit status: 0 done, 1 could not, 2 wrong usage, 3 suspect (--fail-on-leak).";

static G_NORETURN G_GNUC_PRINTF(1, 2) void refuse(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *safe = page_escape(message);

    fprintf(stderr, "jleakbpf: %s. See jleakbpf --help.\n", safe);
    exit(STATUS_USAGE);
}

static guint64 parse_number(const char *option, const char *text, guint64 most)
{
    guint64 number;

    if (!g_ascii_string_to_unsigned(text, 10, 1, most, &number, NULL))
        refuse("%s takes a whole number from 1 to %" G_GUINT64_FORMAT ", not '%s'", option, most, text);
    return number;
}

static double parse_time(const char *option, const char *text)
{
    double seconds;

    if (!duration_parse(text, &seconds))
        refuse("%s takes a time above zero, such as 500ms, 30s, 5m or 2h, not '%s'", option, text);
    return seconds;
}

static char *not_empty(const char *option, char *text)
{
    if (!*text)
        refuse("%s was given an empty value", option);
    return text;
}

static void check_whole(const struct options *options)
{
    g_autofree char *events =
        options->events_path ? g_canonicalize_filename(options->events_path, NULL) : NULL;

    if (!options->pid)
        refuse("name the JVM to trace with -p PID (pgrep -a java lists them)");
    for (guint i = 0; i < options->report_paths->len; i++) {
        const char *path = options->report_paths->pdata[i];
        g_autofree char *absolute = g_canonicalize_filename(path, NULL);

        if (!format_for_path(path))
            refuse("-o takes a file that ends in one of %s, not '%s'", format_endings(), path);
        if (!g_strcmp0(absolute, events))
            refuse("-o and --events cannot both write to '%s'", path);
    }
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct options *options = state->input;

    switch (key) {
    case 'p':
        if (options->pid)
            refuse("-p can be given only once");
        options->pid = parse_number("-p", value, G_MAXINT);
        return 0;
    case 'd':
        options->duration_s = parse_time("-d", value);
        return 0;
    case 'i':
        options->interval_s = parse_time("-i", value);
        return 0;
    case 'o':
        g_ptr_array_add(options->report_paths, value);
        return 0;
    case KEY_TOP:
        options->top = parse_number("--top", value, G_MAXINT);
        return 0;
    case KEY_OBJECTS:
        options->list_objects = true;
        return 0;
    case KEY_MAX_OBJECTS:
        options->max_objects = parse_number("--max-objects", value, MAX_OBJECTS_LIMIT);
        return 0;
    case KEY_EVENTS:
        options->events_path = strcmp(value, "-") ? not_empty("--events", value) : "/dev/stdout";
        return 0;
    case KEY_CLASS:
        g_ptr_array_add(options->class_globs, not_empty("--class", value));
        return 0;
    case KEY_FRAMES:
        options->full_frames = g_ascii_strcasecmp(value, "full") == 0;
        if (!options->full_frames && g_ascii_strcasecmp(value, "java") != 0)
            refuse("--frames takes java or full, not '%s'", value);
        return 0;
    case KEY_FAIL_ON_LEAK:
        options->fail_on_leak = true;
        return 0;
    case ARGP_KEY_ARG:
        refuse("unexpected argument '%s': a pid goes after -p, and a glob needs quotes", value);
    case ARGP_KEY_END:
        check_whole(options);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

struct options options_parse(int argc, char **argv)
{
    static const struct argp PARSER = {
        .options = OPTIONS, .parser = parse_option, .args_doc = "-p PID", .doc = HELP};
    struct options options = {
        .top = TOP_DEFAULT,
        .max_objects = MAX_OBJECTS_DEFAULT,
        .report_paths = g_ptr_array_new(),
        .class_globs = g_ptr_array_new(),
    };

    argp_program_version = "jleakbpf " JLEAKBPF_VERSION;
    argp_err_exit_status = STATUS_USAGE;
    argp_parse(&PARSER, argc, argv, 0, NULL, &options);
    g_ptr_array_add(options.class_globs, NULL);
    return options;
}

void options_clear(struct options *options)
{
    g_clear_pointer(&options->report_paths, g_ptr_array_unref);
    g_clear_pointer(&options->class_globs, g_ptr_array_unref);
}
