/* The bytes are the coefficients of a polynomial, which is evaluated at the key modulo a prime. Two different
 * polynomials agree at only a few points. */
#include "base/hash.h"

#include <stdint.h>

#define PRIME_BITS 61
#define PRIME ((UINT64_C(1) << PRIME_BITS) - 1)

static uint64_t random_key(void)
{
    static gsize key;

    if (g_once_init_enter(&key))
        g_once_init_leave(&key, ((uint64_t)g_random_int() << 32 | g_random_int()) % (PRIME - 1) + 1);
    return key;
}

/* 2^61 is 1 modulo the prime, which spares a 128-bit division. */
static uint64_t multiply(uint64_t a, uint64_t b)
{
    unsigned __int128 product = (unsigned __int128)a * b;

    return ((uint64_t)(product & PRIME) + (uint64_t)(product >> PRIME_BITS)) % PRIME;
}

guint hash_bytes(const void *bytes, size_t size)
{
    uint64_t key = random_key(), hash = multiply(size, key);

    for (size_t done = 0; done < size; done += sizeof(uint32_t)) {
        uint32_t word = 0;

        memcpy(&word, (const char *)bytes + done, MIN(sizeof(word), size - done));
        hash = multiply(hash + word, key);
    }
    return hash;
}

guint hash_text(gconstpointer text)
{
    return hash_bytes(text, strlen(text));
}

guint hash_number(gconstpointer number)
{
    return hash_bytes(&number, sizeof(number));
}
