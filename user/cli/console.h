/* Standard error: messages, and on a terminal a status line below them. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Keeps a file that we open from taking the place of a closed standard stream, and turns the signals of a
 * failed write into errors. */
void console_init(void);

/* One line each, escaped. */
void console_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
void console_error(pid_t pid, const GError *error);

/* Does nothing unless standard error is a terminal. */
void console_status(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Call before anything else is written to the terminal. */
void console_clear_status(void);
