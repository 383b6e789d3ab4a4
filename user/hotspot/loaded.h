/* Lists HotSpot's classes, each marked by the Symbol of its name, and its ClassLoaderData. */
#pragma once

#include "hotspot/jvm.h"
#include "runtime/loaded.h"

/* As a runtime's list_loaded. */
bool loaded_read(struct jvm *jvm, struct loaded *loaded);
