/* The order of a report's lists. It never depends on the order in which their entries were first seen. */
#pragma once

#include <glib.h>

/* struct site_report: by verdict; then backlogs by queued objects, and the rest by live ones. */
void rank_sites(GArray *sites);

/* struct class_count: largest first. */
void rank_classes(GArray *classes);
