/* Where a fleet's JVMs come from. */
#pragma once

#include <glib.h>

struct finder {
    /* A new array of struct process, which the caller takes over: the JVMs that it has not given before. */
    GPtrArray *(*find)(struct finder *finder);
    void (*free)(struct finder *finder);
    int fd; /* readable when there may be more; -1 if it must be asked now and then */
};
