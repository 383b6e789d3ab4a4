/* Who holds the objects of a running JVM, or of a heap dump. */
#pragma once

#include "cli/options.h"

int heap_command(const struct options *options);
int why_command(const struct options *options);
