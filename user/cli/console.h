/* Standard error: messages, and on a terminal a status line below them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Keeps a file that we open from taking the place of a closed standard stream, and turns the signals of a
 * failed write into errors. */
void console_init(void);

/* One line each, escaped. */
void console_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* `pid` is 0 if the error concerns no process. */
void console_error(pid_t pid, const GError *error);

/* For what was written to `stdout`. Says so if that failed. */
bool console_flush_output(void);

/* Does nothing unless standard error is a terminal. */
void console_status(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Call before anything else is written to the terminal. */
void console_clear_status(void);
bool console_shows_status(void);
