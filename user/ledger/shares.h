/* Divides the growth of the JVM's total among the curves that rose with it. Those left without a share may
 * only be replacing objects older than the attach. */
#pragma once

#include <glib.h>

/* In the unit of the total. */
struct rough_amount {
    double size, variance;
};

enum share {
    SHARE_GRANTED,
    SHARE_DISPUTED, /* explanations with it and without it fit alike */
    SHARE_REFUSED,
};

struct claim {
    struct rough_amount rise;
    gconstpointer line; /* the claims of one line stand together, if the total can hold them all */
    enum share share;
};

/* Sets each claim's share. The total may well have grown by more than all of them. */
void shares_divide(struct rough_amount total, struct claim *claims, guint count);
