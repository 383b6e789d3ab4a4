/* A method's table of lines: steps of the bytecode index and the line, each in one to five bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* LINE_UNKNOWN if the table has none for that index, or is damaged. */
int lines_find(const uint8_t *table, size_t bytes, uint32_t count, uint32_t index);
