/* A read of the JVM costs as much as judging several entries, and neighbours in a table are mostly neighbours
 * in the heap and in its bitmaps. So a pass fetches a whole page once it has been asked for two words of it,
 * or at once if the last one paid off. */
#pragma once

#include "bpf/globals.bpf.h"

enum {
    LINE_WORDS = 512,
    CACHE_LINE_BITS = 4,
    CACHE_LINES = 1 << CACHE_LINE_BITS,
    HITS_THAT_PAY = 8,
};

enum cache_user {
    CACHE_OF_PASSES, /* of one collector thread at a time */
    CACHE_OF_SWEEP,
    CACHES,
};

static struct read_cache {
    __u64 asked[CACHE_LINES], held[CACHE_LINES]; /* addresses of lines */
    __u64 hits;                                  /* since the last miss */
    __u64 word;                                  /* the last that missed */
    __u64 words[CACHE_LINES][LINE_WORDS];
} read_caches[CACHES];

static __always_inline struct read_cache *cache_of(enum cache_user user)
{
    return user == CACHE_OF_SWEEP ? &read_caches[CACHE_OF_SWEEP] : &read_caches[CACHE_OF_PASSES];
}

static __always_inline __u64 line_of(__u64 address)
{
    return address & -(__u64)(LINE_WORDS * WORD);
}

static __always_inline __u64 way_of(__u64 address)
{
    return line_of(address) * 0x9e3779b97f4a7c15ULL >> (64 - CACHE_LINE_BITS);
}

/* No line is at an odd address. */
static __always_inline void empty_cache(enum cache_user user)
{
    __builtin_memset(cache_of(user)->held, 1, sizeof(cache_of(user)->held));
}

__noinline bool read_uncached(enum cache_user user, __u64 address)
{
    struct read_cache *cache = cache_of(user);
    __u64 line = line_of(address), way = way_of(address), word;
    bool pays = cache->asked[way] == line || cache->hits >= HITS_THAT_PAY;

    cache->asked[way] = line;
    cache->hits = 0;
    if (pays) {
        cache->held[way] = jvm_read(THIS_JVM, line, cache->words[way], sizeof(cache->words[way])) ? line : 1;
        cache->word = cache->words[way][address / WORD % LINE_WORDS];
        return cache->held[way] == line;
    }
    if (!jvm_read(THIS_JVM, address, &word, WORD))
        return false;
    cache->word = word;
    return true;
}

/* `address` is a multiple of WORD. */
static __always_inline bool read_cached(enum cache_user user, __u64 address, __u64 *word)
{
    struct read_cache *cache = cache_of(user);
    bool is_read = true;

    if (cache->held[way_of(address)] == line_of(address)) {
        cache->hits++;
        *word = cache->words[way_of(address)][address / WORD % LINE_WORDS];
    } else {
        is_read = read_uncached(user, address);
        *word = cache->word;
    }
    return is_read;
}
