/* j9ddr.dat, in which a build of OpenJ9 describes its own types for its dump readers.
 *
 * A name is "Type.member", or a type alone for its size. What is asked for and missing reads as 0, and is
 * noted, so that a caller can ask for many things and check once. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define DDR_BYTES_LIMIT (16 << 20) /* they have about 1 MB */

struct ddr;

/* Keeps a reference to the bytes, which are untrusted. */
struct ddr *ddr_parse(GBytes *bytes, GError **error);
void ddr_free(struct ddr *ddr);

/* A member may be inherited. */
bool ddr_has(const struct ddr *ddr, const char *name);
uint32_t ddr_offset(struct ddr *ddr, const char *name);
uint64_t ddr_constant(struct ddr *ddr, const char *name);

/* Notes `what` as missing unless it holds. */
void ddr_expect(struct ddr *ddr, bool holds, const char *what);

/* The first thing that was missing, or NULL. It stays the ddr's. */
const char *ddr_missing(const struct ddr *ddr);

/* The same, to be freed; it is then forgotten. */
char *ddr_take_missing(struct ddr *ddr);
