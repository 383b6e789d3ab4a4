/* Which file a path names, whether or not it exists yet. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Absolute and without links, to be freed. NULL and errno if its directory cannot be reached. */
char *path_resolve(const char *path);

/* A stream, such as a device or our standard output, takes any number of writers and does not count. */
bool paths_name_one_file(const char *first, const char *second);

bool is_open_for_writing(const struct stat *file, int fd);
