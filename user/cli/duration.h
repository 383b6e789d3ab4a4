/* Durations on the command line. */
#pragma once

#include <stdbool.h>

/* 500ms, 30s, 1.5m, 2h, 7d, 1h30m or bare seconds, in any letter case. Refuses zero. */
bool duration_parse(const char *text, double *seconds);
