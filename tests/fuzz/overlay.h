/* Stopped JVMs, seen with a fuzzer's changes laid over their memory. The JVMs themselves are only read.
 *
 * An input's first byte picks a JVM from $FUZZ_PIDS. The rest is a list of patches, each to one of the
 * places that the reader looked at in the unchanged JVM, so that no mutation is wasted on memory that nobody
 * reads. */
#pragma once

#include "hotspot/jvm.h"

/* Each fuzzer defines this reader. It gets a copy of the JVM, with its collector's layout read, and must
 * succeed on the unchanged one. */
bool overlay_read(struct jvm *jvm);
