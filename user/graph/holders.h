/* Divides a marked heap among its holders: the collections where objects accumulate, and the roots for what
 * lies in none. */
#pragma once

#include "graph/marker.h"

/* With its amounts, classes and largest holders. Its strings are from the feeder's names. */
struct heap_survey *holders_find(struct marker *marker);
