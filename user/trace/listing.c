#include "trace/listing.h"

#include <glib.h>

/* Three bits for each id: a backlog is a dense run of them. */
enum {
    IDS_PER_PAGE = 64
};

struct page {
    gint64 number;
    uint64_t listed, queued, open;
};

struct listing {
    uint64_t last_collected_id;
    GHashTable *pages;
    struct page *last;
    uint64_t last_droppable_id;
    GHashTable *pages_after_drops; /* NULL if there were none */
};

struct listing *listing_new(uint64_t last_collected_id)
{
    struct listing *listing = g_new0(struct listing, 1);

    listing->last_collected_id = last_collected_id;
    listing->pages = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return listing;
}

void listing_free(struct listing *listing)
{
    if (!listing)
        return;
    g_hash_table_unref(listing->pages);
    g_clear_pointer(&listing->pages_after_drops, g_hash_table_unref);
    g_free(listing);
}

void listing_allow_for_drops(struct listing *listing, const struct listing *previous,
                             uint64_t last_droppable_id)
{
    listing->last_droppable_id = last_droppable_id;
    if (last_droppable_id)
        listing->pages_after_drops = g_hash_table_ref(
            previous->last_droppable_id == last_droppable_id ? previous->pages_after_drops : listing->pages);
}

static bool was_dropped(const struct listing *listing, uint64_t id)
{
    const struct page *page;

    if (!listing->pages_after_drops || id > listing->last_droppable_id)
        return false;
    page = g_hash_table_lookup(listing->pages_after_drops, &(gint64){(gint64)(id / IDS_PER_PAGE)});
    return !page || !(page->listed >> id % IDS_PER_PAGE & 1);
}

static struct page *find_page(struct listing *listing, uint64_t id)
{
    gint64 number = (gint64)(id / IDS_PER_PAGE);

    if (!listing->last || listing->last->number != number)
        listing->last = g_hash_table_lookup(listing->pages, &number);
    return listing->last;
}

void listing_note(struct listing *listing, uint64_t id, enum object_state state)
{
    struct page *page = find_page(listing, id);

    if (!page) {
        page = g_new0(struct page, 1);
        page->number = (gint64)(id / IDS_PER_PAGE);
        g_hash_table_add(listing->pages, page);
    }
    page->listed |= 1ULL << id % IDS_PER_PAGE;
    page->queued |= (uint64_t)(state != OBJECT_LIVE) << id % IDS_PER_PAGE;
    page->open |= (uint64_t)(state == OBJECT_QUEUED_OPEN) << id % IDS_PER_PAGE;
}

enum object_state listing_state(struct listing *listing, uint64_t id)
{
    const struct page *page = find_page(listing, id);

    if (page && page->open >> id % IDS_PER_PAGE & 1)
        return OBJECT_QUEUED_OPEN;
    if (page && page->listed >> id % IDS_PER_PAGE & 1)
        return page->queued >> id % IDS_PER_PAGE & 1 ? OBJECT_QUEUED : OBJECT_LIVE;
    return id > listing->last_collected_id || was_dropped(listing, id) ? OBJECT_LIVE : OBJECT_FINALIZED;
}
