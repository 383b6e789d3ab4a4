/* Finds the JVMs among our descendants, the moment that they load libjvm.so. */
#pragma once

#include "base/error.h"
#include "fleet/finder.h"

/* It finds those that start from now on. */
struct finder *offspring_new(GError **error);
