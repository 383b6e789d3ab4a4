#include "runtime/blocks.h"

#include "base/clock.h"

#define NO_BLOCK UINT64_MAX

enum {
    /* No collection can begin, free memory and hand it out again in less time. */
    CHECK_INTERVAL_NS = 200 * 1000,
    CHECK_REST_FACTOR = 20,
    /* To pin a page costs about as much as to copy so many blocks. */
    WIDEST_GAP = 3,
    NEIGHBOURHOOD_BYTES = 192,
    MOST_PIECES = 256,
    MOST_PREPARED = 384, /* blocks, so that they stay in the processor's cache */
    MOST_AHEAD = 64,
};

struct request {
    struct iovec from[MOST_PIECES + 1], into[MOST_PIECES + 1];
    guint pieces, blocks;
    uint64_t end; /* the block after the last piece */
};

void blocks_init(struct blocks *blocks, struct terrain *terrain)
{
    blocks->terrain = terrain;
    /* The kernel copies three times as fast between addresses that are aligned alike. */
    blocks->bytes = g_aligned_alloc(1, BLOCKS * BLOCK_BYTES + LONGEST_VIEW, BLOCK_BYTES);
    blocks_forget(blocks);
}

void blocks_clear(struct blocks *blocks)
{
    g_clear_pointer(&blocks->bytes, g_aligned_free);
}

void blocks_forget(struct blocks *blocks)
{
    for (guint i = 0; i < BLOCKS; i++)
        blocks->tags[i] = (struct block_tag){.number = NO_BLOCK};
    blocks->reads = blocks->fresh_from = blocks->preparations = 0;
    blocks->is_disturbed = false;
}

void blocks_drop(struct blocks *blocks, uint64_t address, size_t size)
{
    for (uint64_t number = address >> BLOCK_SHIFT; number <= (address + size - 1) >> BLOCK_SHIFT; number++)
        blocks->tags[number % BLOCKS].number = NO_BLOCK;
}

bool blocks_are_undisturbed(struct blocks *blocks)
{
    uint64_t began_ns = now_ns(), ended_ns;

    if (blocks->is_disturbed)
        return false;
    if (!terrain_is_undisturbed(blocks->terrain)) {
        blocks_forget(blocks);
        blocks->is_disturbed = true;
    }
    ended_ns = now_ns();
    blocks->next_check_ns = began_ns + CLAMP((ended_ns - began_ns) * CHECK_REST_FACTOR, CHECK_INTERVAL_NS,
                                             10 * CHECK_INTERVAL_NS);
    return !blocks->is_disturbed;
}

bool blocks_vouch(struct blocks *blocks, bool has_succeeded)
{
    return has_succeeded && now_ns() < blocks->next_check_ns ? !blocks->is_disturbed
                                                             : blocks_are_undisturbed(blocks);
}

static void request_block(struct blocks *blocks, struct request *request, uint64_t number)
{
    if (!request->pieces || number != request->end || number % BLOCKS == 0) {
        request->from[request->pieces] = (struct iovec){(void *)(number << BLOCK_SHIFT), 0};
        request->into[request->pieces++] = (struct iovec){blocks->bytes + number % BLOCKS * BLOCK_BYTES, 0};
    }
    request->from[request->pieces - 1].iov_len += BLOCK_BYTES;
    request->into[request->pieces - 1].iov_len += BLOCK_BYTES;
    request->blocks++;
    request->end = number + 1;
    blocks->tags[number % BLOCKS] = (struct block_tag){NO_BLOCK, .used_in = blocks->preparations};
}

static bool is_settled(const struct blocks *blocks, uint64_t number)
{
    const struct plot *plot = terrain_plot(blocks->terrain, number << BLOCK_SHIFT);

    return !plot || (number + 1) << BLOCK_SHIFT <= plot->settled;
}

static void fetch(struct blocks *blocks, const struct request *request)
{
    size_t left;

    if (blocks->is_disturbed || !request->pieces)
        return;
    left = process_read_pieces(blocks->terrain->process, request->from, request->into, request->pieces) /
           BLOCK_BYTES;
    blocks->reads++;
    if (!blocks_vouch(blocks, left >= request->blocks))
        return;
    for (guint i = 0; i < request->pieces; i++) {
        uint64_t first = (uint64_t)request->from[i].iov_base >> BLOCK_SHIFT;

        for (uint64_t number = first; left && number < first + request->from[i].iov_len / BLOCK_BYTES;
             number++, left--) {
            blocks->tags[number % BLOCKS].number = number;
            blocks->tags[number % BLOCKS].read_in = is_settled(blocks, number) ? UINT32_MAX : blocks->reads;
        }
    }
}

static bool has_blocks(const struct blocks *blocks, uint64_t first, uint64_t end, uint32_t since)
{
    while (first < end && blocks->tags[first % BLOCKS].number == first &&
           blocks->tags[first % BLOCKS].read_in >= since)
        first++;
    return first == end;
}

static void fetch_range(struct blocks *blocks, uint64_t first, uint64_t end)
{
    struct request request;

    request.pieces = request.blocks = 0;
    for (uint64_t number = first; number < end; number++)
        request_block(blocks, &request, number);
    fetch(blocks, &request);
}

/* A list mostly runs on in the direction that it came from. Above a plot's top, we would only make the kernel
 * map pages that the JVM has not touched. */
static void fetch_on_demand(struct blocks *blocks, uint64_t first, uint64_t end)
{
    const struct plot *plot = terrain_plot(blocks->terrain, first << BLOCK_SHIFT);
    bool runs_up = first + 1 - blocks->last_end <= blocks->ahead + WIDEST_GAP + 1;
    bool runs_down = blocks->last_first + 1 - end <= blocks->ahead + WIDEST_GAP + 1;
    uint64_t area_blocks = UINT64_C(1) << (blocks->terrain->areas->shift - BLOCK_SHIFT);

    blocks->ahead = plot && (runs_up || runs_down) ? MIN(2 * blocks->ahead + 2, MOST_AHEAD) : 0;
    blocks->last_first = runs_down && !runs_up ? first - MIN(blocks->ahead, first % area_blocks) : first;
    blocks->last_end = runs_up && plot ? MAX(MIN(end + blocks->ahead, plot->top >> BLOCK_SHIFT), end) : end;
    fetch_range(blocks, blocks->last_first, blocks->last_end);
    if (blocks->last_first < first && !has_blocks(blocks, first, end, 0))
        fetch_range(blocks, first, end);
}

const uint8_t *blocks_view_slowly(struct blocks *blocks, uint64_t address, size_t size, bool may_fetch)
{
    const size_t ring_bytes = (size_t)BLOCKS * BLOCK_BYTES;
    uint64_t first = address >> BLOCK_SHIFT,
             end = first + (address % BLOCK_BYTES + size + BLOCK_BYTES - 1) / BLOCK_BYTES;
    size_t at = address % ring_bytes;

    if (size > LONGEST_VIEW)
        return NULL;
    if (!has_blocks(blocks, first, end, may_fetch ? blocks->fresh_from : blocks->reads)) {
        if (!may_fetch)
            return NULL;
        fetch_on_demand(blocks, first, end);
        if (!has_blocks(blocks, first, end, 0))
            return NULL;
    }
    if (at + size > ring_bytes)
        memcpy(blocks->bytes + ring_bytes, blocks->bytes, at + size - ring_bytes);
    return blocks->bytes + at;
}

uint64_t blocks_uint(struct blocks *blocks, uint64_t address, size_t size)
{
    const uint8_t *bytes = blocks_view(blocks, address, size, true);
    uint64_t value = 0;

    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

/* False if its place is needed for another. */
static bool want(struct blocks *blocks, struct request *request, uint64_t number)
{
    struct block_tag *tag = &blocks->tags[number % BLOCKS];
    uint64_t from = request->pieces && number - request->end <= WIDEST_GAP ? request->end : number;

    if (request->pieces && number < request->end && number + 2 >= request->end)
        return true;
    if (has_blocks(blocks, number, number + 1, blocks->fresh_from)) {
        tag->used_in = blocks->preparations;
        return true;
    }
    for (uint64_t i = from; i <= number; i++) {
        if (blocks->tags[i % BLOCKS].used_in == blocks->preparations && blocks->tags[i % BLOCKS].number != i)
            return false;
    }
    while (from <= number)
        request_block(blocks, request, from++);
    return true;
}

guint blocks_prepare(struct blocks *blocks, const struct entry_to_read *entries, guint count)
{
    struct request request;
    guint done = 0;

    if (count <= 2)
        return count;
    request.pieces = request.blocks = 0;
    blocks->preparations++;
    for (uint64_t last = NO_BLOCK;
         done < count && request.pieces < MOST_PIECES - 2 && request.blocks < MOST_PREPARED; done++) {
        uint64_t first = entries[done].address >> BLOCK_SHIFT;
        uint64_t next = (entries[done].address + NEIGHBOURHOOD_BYTES) >> BLOCK_SHIFT;

        if (next == last)
            continue;
        if (!want(blocks, &request, first) || (next != first && !want(blocks, &request, next)))
            break;
        last = next;
    }
    fetch(blocks, &request);
    return MAX(done, 1);
}
