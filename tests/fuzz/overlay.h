/* Stopped JVMs, seen with a fuzzer's changes laid over their memory. The JVMs themselves are only read.
 *
 * An input's first byte picks a JVM. The rest is a list of patches, each to one of the places that the reader
 * looked at in the unchanged JVM, so that no mutation is wasted on memory that nobody reads. */
#pragma once

#include "fuzzer.h"
#include "hotspot/jvm.h"

/* Gets a copy of the JVM, with its collector's layout read. It must succeed on the unchanged one. */
typedef bool overlay_reader(struct jvm *jvm);

/* Opens the JVMs in $FUZZ_PIDS. */
void overlay_init(overlay_reader *reader);
void overlay_run(const uint8_t *data, size_t size);
