/* Whether this machine lets us trace. */
#pragma once

#include "base/error.h"

/* Checks the privileges, lockdown and kernel features that the probes need, and names the first one missing.
 */
bool kernel_check(GError **error);
