/* Whether this machine lets us trace. */
#pragma once

#include "base/error.h"

struct kernel_need {
    const char *when_met;
    bool (*check)(GError **error);
};

/* Ends with one that has no check. */
extern const struct kernel_need KERNEL_NEEDS[];

/* Checks the privileges, lockdown and kernel features that the probes need, and names the first one missing.
 */
bool kernel_check(GError **error);

/* Unless JLEAKBPF_DEBUG is set. */
void kernel_quieten_libbpf(void);
