/* Names OpenJ9's frames. */
#pragma once

#include "openj9/vm.h"
#include "runtime/symboliser.h"

struct code_reader j9_code_reader(const struct j9 *jvm);
