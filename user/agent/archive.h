/* The captures of JVMs that died with a suspect. It is just a folder, so it outlasts the agent. Any thread
 * may use it. */
#pragma once

#include "base/error.h"
#include "output/format_options.h"

struct archive;

/* Creates the folder, and proves that it can be written. */
struct archive *archive_open(const char *folder, uint64_t limit_bytes, GError **error);
void archive_free(struct archive *archive);

/* Removes the oldest captures as needed. Returns the new one's name, to be freed. */
char *archive_add(struct archive *archive, const struct report *report, const struct format_options *options,
                  GError **error);

/* A new array of names, newest first. It is empty for a NULL archive. */
GPtrArray *archive_list(const struct archive *archive);

/* When the capture of this name was saved, or 0 if the name holds no possible time. */
int64_t archive_saved_unix_s(const char *name);

/* To be freed; NULL unless the name is one of its captures. */
char *archive_path(const struct archive *archive, const char *name);
