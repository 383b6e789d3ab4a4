/* Hash functions for keys that a traced process or a file chooses. Each run has a random key, so nobody can
 * prepare names or numbers that collide. */
#pragma once

#include <glib.h>

guint hash_bytes(const void *bytes, size_t size);

/* In place of g_str_hash() and g_direct_hash(). */
guint hash_text(gconstpointer text);
guint hash_number(gconstpointer number);
