/* The command line. */
#pragma once

#include "fleet/selection.h"
#include "output/format_options.h"
#include "trace/tracer.h"

enum command {
    COMMAND_TRACE,  /* -p PID */
    COMMAND_LAUNCH, /* -- COMMAND ... */
    COMMAND_ALL,
    COMMAND_AGENT,
    COMMAND_LIST,
    COMMAND_DOCTOR,
    COMMAND_HEAP,
    COMMAND_REPORT,
    COMMAND_DIFF,
    COMMAND_WHOIS,
    COMMAND_WHY,
    COMMAND_COUNT,
};

struct options {
    enum command command;
    GPtrArray *operands; /* of a command that is a word */
    char **program;      /* after --; ends with NULL */
    pid_t pid;
    char *jvm_name;                    /* if -p gave no pid */
    double duration_s, interval_s;     /* 0 if not given */
    double max_pause_s, max_cpu_share; /* 0 if not given */
    guint top;                         /* 0 if not given */
    uint32_t max_objects;              /* 0 if not given */
    bool list_objects, list_queued, full_frames, fail_on_leak, no_surveys, until_sure;
    const char *events_path, *symbols_path;
    const char *listen_address, *token_path, *data_folder;
    uint64_t data_limit_bytes;
    struct selection_rules selection;
    GPtrArray *report_paths; /* each with a known ending */
    struct class_filter *filter;
};

/* Exits after --help and --version, and with STATUS_USAGE after a mistake. Borrows the strings of `argv`. */
struct options options_parse(int argc, char **argv);
void options_clear(struct options *options);

struct tracer_options options_for_tracer(const struct options *options);
struct format_options options_for_formats(const struct options *options);

/* Ends the program with STATUS_USAGE. */
G_NORETURN void options_refuse(const char *format, ...) G_GNUC_PRINTF(1, 2);
