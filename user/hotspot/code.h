/* Names HotSpot's frames. */
#pragma once

#include "hotspot/jvm.h"
#include "runtime/symboliser.h"

struct code_reader code_reader_of(const struct jvm *jvm);
