/* The suspects whose captures could not be saved. Any thread may use it. */
#pragma once

#include "agent/archive.h"

struct lost_capture {
    char *name;    /* that it would have had */
    char *verdict; /* NULL if an earlier agent lost it */
    char *reason;
};

struct lost_captures;

/* Recent losses pass from one agent to the next through the archive, which may be NULL. */
struct lost_captures *lost_captures_open(struct archive *archive);
void lost_captures_close(struct lost_captures *lost);

void lost_captures_add(struct lost_captures *lost, const char *name, const char *verdict, const char *reason);

guint lost_captures_count(struct lost_captures *lost);
/* A new array of struct lost_capture: the latest few, newest first. */
GPtrArray *lost_captures_list(struct lost_captures *lost);
