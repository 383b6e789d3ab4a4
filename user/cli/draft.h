/* The next version of a file, in the same directory. It has no name until it is whole, so kill -9 leaves
 * nothing of it. Functions return 0 or an errno. */
#pragma once

struct draft {
    int fd;     /* for reading and writing */
    char *path; /* NULL while it has none */
};

/* It takes the owner and mode of the file, or belongs to the invoker if there is none. Clear it in any case.
 */
int draft_open(struct draft *draft, const char *file);
void draft_clear(struct draft *draft);

/* Gives it the file's name. EEXIST if that is taken. */
int draft_publish_new(struct draft *draft, const char *file);
int draft_publish_over(struct draft *draft, const char *file);
