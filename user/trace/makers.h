/* Which threads made the live objects of each site. */
#pragma once

#include "ledger/snapshot.h"
#include "trace/thread_names.h"

struct makers;

struct makers *makers_new(void);
void makers_free(struct makers *makers);

void makers_add(struct makers *makers, int site, uint32_t thread_key, double objects, double bytes);

/* A new array of struct maker: each site's largest few threads, and the rest by group with no thread's name.
 */
GArray *makers_list(const struct makers *makers, const struct thread_names *threads, struct names *names);
