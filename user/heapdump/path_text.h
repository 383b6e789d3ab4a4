/* A path in words: what holds the objects, then a line for each step from the root. */
#pragma once

#include <stdio.h>

#include "heapdump/holders.h"

void path_print(FILE *out, guint indent, const struct path *path, uint32_t tracked);
