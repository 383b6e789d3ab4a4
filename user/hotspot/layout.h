/* Folds the differences between JDK releases into the layouts of struct jvm. The collectors' are in gc/. */
#pragma once

#include "hotspot/jvm.h"

bool layout_read(struct jvm *jvm, GError **error);

/* Apart from the rest, as only the probes need it and it may take a libjvm with symbols. Fails vm_check. */
void layout_read_finalizer_flag(struct jvm *jvm);
