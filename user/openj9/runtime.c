#include "runtime/runtime.h"
const struct runtime_kind OPENJ9;
