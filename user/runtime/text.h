/* Java's encodings of text, as valid UTF-8. The caller frees each result. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "bpf/contract.h"

/* The JVM's modified UTF-8, in which a character beyond U+FFFF is two encoded surrogates. */
char *text_from_symbol(const uint8_t *bytes, size_t length);

char *text_from_java(const struct java_text *text);

/* "java/util/Map$Entry" gives "java.util.Map$Entry", and "[[B" gives "byte[][]". */
char *text_class_name(const char *internal);
