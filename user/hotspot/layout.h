/* Folds the differences between JDK releases into the layouts of struct jvm. The collectors' are in gc/. */
#pragma once

#include "hotspot/jvm.h"

bool layout_read(struct jvm *jvm, GError **error);
