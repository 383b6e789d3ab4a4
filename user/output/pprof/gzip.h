#pragma once

#include <stdio.h>

/* A whole gzip file, with no time in its header. */
void gzip_write(FILE *out, const void *data, size_t size);
