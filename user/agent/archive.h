/* The captures of JVMs that had a suspect when their trace ended. It is just a folder, so it outlasts the
 * agent. Any thread may use it. */
#pragma once

#include "base/error.h"
#include "output/format_options.h"

struct archive;

/* Creates the folder, and proves that it can be written. */
struct archive *archive_open(const char *folder, uint64_t limit_bytes, GError **error);
void archive_free(struct archive *archive);

/* To be freed. It holds the present time, and only safe characters. */
char *archive_name_for(const struct jvm_identity *jvm);

/* Removes the oldest captures as the limit and the disk demand. Returns the new one's name, to be freed. */
char *archive_add(struct archive *archive, const struct report *report, const struct format_options *options,
                  GError **error);
/* Since it was opened; 0 for a NULL archive. */
guint archive_count_removed(const struct archive *archive);

/* A mark is an empty file, for which even a full disk has room. */
void archive_mark_lost(const struct archive *archive, const char *name);
/* Removes the marks, and returns their names as archive_list() does. */
GPtrArray *archive_take_lost_marks(const struct archive *archive);

/* A new array of names, newest first. It is empty for a NULL archive. */
GPtrArray *archive_list(const struct archive *archive);

/* When the capture of this name was saved, or 0 if the name holds no possible time. */
int64_t archive_saved_unix_s(const char *name);

/* To be freed; NULL unless the name is one of its captures. */
char *archive_path(const struct archive *archive, const char *name);
