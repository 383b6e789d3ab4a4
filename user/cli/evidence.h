/* Captures and heap dumps cannot be made again, so they are known by their content, under any name. */
#pragma once

#include <stdint.h>

/* "a capture", "a heap dump" or NULL. Either may be gzipped. */
const char *evidence_in(int fd);

/* Tells one version of a capture from any other, and is never 0. */
uint64_t evidence_fingerprint(int fd);
