/* The path to a tracked object in words: what holds it, then a line for each step from the root. */
#pragma once

#include <stdio.h>

#include "graph/paths.h"

/* `count` of the `tracked` objects were counted at this node. */
void path_print(FILE *out, guint indent, const struct node *node, uint32_t count, uint32_t tracked);
