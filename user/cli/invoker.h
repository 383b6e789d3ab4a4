/* The user who ran sudo. A program that we start runs as them, and the files that we create are theirs. */
#pragma once

#include <sys/types.h>

struct invoker {
    uid_t uid; /* 0 if there is none */
    gid_t gid;
};

struct invoker invoker_find(void);

/* Makes a new file theirs. Takes and returns the result of an open(). */
int invoker_give(int fd);
