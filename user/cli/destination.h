/* A place that the user named for output: a file, or a stream such as a FIFO, a device or /dev/stdout.
 * Each call refuses a file that is by then a heap dump, or a capture that it did not write. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct destination;

/* Proves that the path can be written, and leaves a file as it was, or absent. Waits for a FIFO's reader. */
struct destination *destination_open(const char *path, GError **error);
/* For a capture: the file must be absent or empty, and nobody else can reserve it meanwhile. Each new content
 * is on the disk before it replaces the old. If none is written, no new file is left. */
struct destination *destination_reserve(const char *path, GError **error);
struct destination *destination_stdout(void);
void destination_free(struct destination *destination);

const char *destination_name(const struct destination *destination);
bool destination_is_stdout(const struct destination *destination);

/* Replaces a file's content. Readers see all of the old or all of the new, and a failure keeps the old,
 * unless the file can only be rewritten in place. To a stream it appends. */
bool destination_replace(struct destination *destination, void (*write)(FILE *out, const void *context),
                         const void *context, GError **error);

/* The first call empties a file. Returns how many bytes were taken, which is fewer than `size` if a stream's
 * reader did not make room for them within `patience_ms`, or -1. */
ssize_t destination_append(struct destination *destination, const char *bytes, size_t size, int patience_ms,
                           GError **error);
