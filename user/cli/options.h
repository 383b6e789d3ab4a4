/* The command line of a trace. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct options {
    pid_t pid;
    double duration_s, interval_s; /* 0 if not given */
    guint top;
    uint32_t max_objects;
    bool list_objects, full_frames, fail_on_leak;
    const char *events_path;
    GPtrArray *report_paths; /* each with a known ending */
    GPtrArray *class_globs;  /* ends with NULL */
};

/* Exits after --help and --version, and with STATUS_USAGE after a mistake. Borrows the strings of `argv`. */
struct options options_parse(int argc, char **argv);
void options_clear(struct options *options);
