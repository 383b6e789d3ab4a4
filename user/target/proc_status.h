/* A process's threads, and their files in /proc. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

/* Oldest first. The list may be NULL, and ends with 0. */
GDir *proc_threads_open(pid_t pid);
pid_t proc_threads_next(GDir *threads);

/* To be freed; NULL if it cannot be read. */
char *proc_thread_file(pid_t pid, pid_t tid, const char *name);

/* The text after "<field>:\t" in its `status` file, to be freed; NULL if there is none. */
char *proc_status_field(pid_t pid, pid_t tid, const char *field);

/* 0 if the text is NULL, or no number follows the label in it. */
uint64_t proc_number_after(const char *text, const char *label);
