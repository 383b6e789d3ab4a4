/* The objects on threads' stacks. A word that leads to an object's header is taken for a reference of the
 * frame that it lies in, unless the stack stands still and the frame's map says otherwise. No thread is
 * stopped, so a walk may fail: then the method is unknown.
 */
#include "base/hash.h"
#include "hotspot/classes.h"
#include "hotspot/code.h"
#include "hotspot/survey/parts.h"
#include "hotspot/survey/stale_words.h"
#include "hotspot/threads.h"

enum {
    MOST_STACK_BYTES = 16 << 20,
    PAGE_BYTES = 4096,
    /* A safepoint leaves the registers below the stack pointer, and keeps them up to date. */
    REGISTER_WORDS = 64,
    MOST_STEPS = 1 << 14, /* for one stack, wrong starts included */
    MOST_CHUNKS = 1 << 12,
    MOST_FACTS = 1 << 16,
    MOST_SAMPLES = 16, /* in a survey, as each may take its timeout from the time between two collections */
    SAMPLE_TIMEOUT_MS = 20,
    STATE_LOOKS = 12,
};

struct local {
    uint64_t slot, object;
    bool is_narrow;
    bool is_half; /* narrow, and the word has more in it */
};

struct locals {
    struct live_heap *live;
    struct symboliser *symboliser;
    struct stale_words *stale;
    GHashTable *facts; /* by pc, or by bytecode pointer */
    GArray *words, *found, *frames;
    uint64_t low;        /* the address of the first word */
    uint64_t named_from; /* the words below belong to none of the frames */
    int samples_left;
    uint32_t continuation; /* of a VirtualThread; 0 if its stack cannot be read */
};

struct walker {
    jvm_handle jvm;
    struct frame_cursor at, began_at;
    uint64_t chunk_end;
    struct locals *locals;
    guint steps;
};

static const __u64 *stack_words(struct walker *walker, uint64_t address, size_t count)
{
    uint64_t index = (address - walker->locals->low) / WORD;

    return index < walker->locals->words->len && index + count <= walker->locals->words->len
               ? &g_array_index(walker->locals->words, __u64, index)
               : NULL;
}

/* Threads mostly wait in the same few places. `method` is 0 for a pc. */
static uint64_t known_facts(struct locals *locals, uint64_t method, uint64_t place)
{
    gpointer key = GSIZE_TO_POINTER(mix(method, place)), bits;

    if (g_hash_table_lookup_extended(locals->facts, key, NULL, &bits))
        return GPOINTER_TO_SIZE(bits);
    bits = GSIZE_TO_POINTER(method ? describe_bytecode(locals->live->jvm, method, place)
                                   : describe_pc(locals->live->jvm, place));
    if (g_hash_table_size(locals->facts) < MOST_FACTS)
        g_hash_table_insert(locals->facts, key, bits);
    return GPOINTER_TO_SIZE(bits);
}

#define bytecode_facts(jvm, method, bcp) known_facts(walker->locals, method, bcp)
#define pc_facts(jvm, pc) known_facts(walker->locals, 0, pc)
#include "bpf/hotspot/jvm/unwind.h"
#include "bpf/hotspot/jvm/unwind_chunk.h"

struct locals *locals_new(struct live_heap *live)
{
    struct locals *locals = g_new(struct locals, 1);
    struct jvm *jvm = live->jvm;

    *locals = (struct locals){
        .live = live,
        .samples_left = MOST_SAMPLES,
        .symboliser = symboliser_new(code_reader_of(jvm), live->feeder.names, false),
        .stale = stale_words_new(jvm),
        .facts = g_hash_table_new(hash_number, NULL),
        .words = g_array_new(false, false, WORD),
        .found = g_array_new(false, false, sizeof(struct local)),
        .frames = g_array_new(false, false, sizeof(struct stack_frame)),
    };
    if (live->chunk_words && jvm->continuations.tail)
        locals->continuation = class_field(jvm, class_find_core(jvm, "java/lang/VirtualThread"), "cont");
    return locals;
}

void locals_free(struct locals *locals)
{
    if (!locals)
        return;
    symboliser_free(locals->symboliser);
    stale_words_free(locals->stale);
    g_hash_table_unref(locals->facts);
    g_array_unref(locals->words);
    g_array_unref(locals->found);
    g_array_unref(locals->frames);
    g_free(locals);
}

bool locals_root(struct live_heap *live, enum root_kind kind, uint64_t thread_object, struct root *root)
{
    const struct klass *klass = live_identify(live, thread_object);
    g_autofree char *name = klass ? thread_name(live->jvm, live->heap, thread_object) : NULL;

    *root = (struct root){kind, names_string(live->feeder.names, name),
                          klass && klass->kind->waits_for == TIER_LOCALS, NULL};
    return blocks_vouch(&live->blocks, name || !thread_object);
}

static bool copy_words(struct locals *locals, uint64_t low, uint64_t high)
{
    locals->low = low;
    g_array_set_size(locals->words, low < high && high - low <= MOST_STACK_BYTES ? (high - low) / WORD : 0);
    return locals->words->len &&
           jvm_read(locals->live->jvm, low, locals->words->data, (size_t)locals->words->len * WORD);
}

/* Whether there is any that nothing else has reached. */
static bool find_locals(struct locals *locals, struct marker *marker, uint64_t from, bool may_have_colours)
{
    struct live_heap *live = locals->live;

    g_array_set_size(locals->found, 0);
    blocks_renew(&live->blocks);
    for (uint64_t i = from > locals->low ? (from - locals->low) / WORD : 0; i < locals->words->len; i++) {
        uint64_t word = g_array_index(locals->words, uint64_t, i), readings[READING_LIMIT + 1];
        size_t count = word ? heap_readings(live->heap, word, readings) : 0;

        if (!count && may_have_colours)
            readings[count++] = live_resolve(live, word);
        for (size_t j = 0; j < count; j++) {
            bool is_narrow = live->layout.narrow_references && readings[j] != word;

            if (!marker_has_marked(marker, readings[j]) && live_identify(live, readings[j]))
                g_array_append_vals(locals->found,
                                    &(struct local){locals->low + i * WORD, readings[j], is_narrow,
                                                    is_narrow && word > UINT32_MAX},
                                    1);
        }
    }
    return locals->found->len;
}

/* Newer releases, and chunks, keep a place in the frame as words from its frame pointer. */
static uint64_t place_in_frame(struct walker *walker, uint64_t fp, int64_t slot)
{
    const __u64 *place = stack_words(walker, fp + slot * WORD, 1);

    if (!place || !*place)
        return 0;
    return *place + UINT16_MAX <= 2 * UINT16_MAX ? fp + *place * WORD : *place;
}

static void lay_out_interpreted(struct walker *walker, struct stack_frame *frame, uint64_t fp)
{
    frame->link = fp;
    frame->pushed_to = place_in_frame(walker, fp, FRAME_LAST_SP);
    frame->locals_end =
        place_in_frame(walker, fp,
                       walker->jvm->code.frames_hold_mirror ? FRAME_LOCALS : FRAME_BCP_WITHOUT_MIRROR + 1) +
        WORD;
}

/* Returns whether it came to the stack's end. A mounted virtual thread's may end at a barrier instead. */
static bool walk_on(struct walker *walker, enum step step)
{
    while (step != STEP_END && step != STEP_BROKEN && walker->steps++ < MOST_STEPS) {
        struct stack_frame frame = {.sp = walker->at.sp};
        uint64_t fp = walker->at.fp;

        if (walker->chunk_end && frame.sp >= walker->chunk_end)
            return true;
        step = step_frame(walker, &frame.raw);
        if (walker->chunk_end && step == STEP_FRAME)
            step = settle_in_chunk(walker, &frame.raw, fp);
        if (step != STEP_FRAME)
            continue;
        if (walker->at.sp <= frame.sp)
            return false;
        frame.link = frame.sp + (frame.raw.facts.detail - 2ULL) * WORD;
        if (frame.raw.facts.kind == RAW_INTERPRETED)
            lay_out_interpreted(walker, &frame, fp);
        frame.end = MAX(walker->at.sp, LOCALS_OVERLAP_CALLER ? frame.locals_end : 0);
        g_array_append_val(walker->locals->frames, frame);
    }
    return step == STEP_END;
}

static bool walk(struct walker *walker, enum step step)
{
    g_array_set_size(walker->locals->frames, 0);
    walker->began_at = walker->at;
    walker->locals->named_from = walker->at.sp;
    return walk_on(walker, step);
}

/* The method that has the frame, whatever was inlined into it. False for a stub's or a hidden one's. */
static bool name_frame(struct locals *locals, const struct raw_frame *raw, struct root *root)
{
    struct stack stack =
        symbolise(locals->symboliser,
                  &(struct raw_stack){raw, 1, .end = WALK_COMPLETE, .top_is_approximate = true}, NULL);
    const struct frame *frame = stack.depth ? stack.frames[stack.depth - 1] : NULL;

    g_free(stack.frames);
    root->frame = frame && frame->kind == FRAME_JAVA ? frame : NULL;
    return frame;
}

/* Beyond the outermost frame lies native code, which has handles instead. Only compiled code keeps compressed
 * references, and half of any word may look like one. */
static bool is_debris(const struct locals *locals, const struct local *local, guint owner)
{
    return owner == locals->frames->len ||
           (local->is_narrow &&
            g_array_index(locals->frames, struct stack_frame, owner).raw.facts.kind == RAW_INTERPRETED);
}

static void drop_stale(struct locals *locals, struct raw_frame inner)
{
    struct still_stack stack = {locals->frames, inner};
    const struct stack_frame *frames = (const struct stack_frame *)locals->frames->data;
    struct local *found = (struct local *)locals->found->data;
    guint owner = 0, kept = 0;

    for (guint i = 0; i < locals->found->len; i++) {
        while (owner < locals->frames->len && found[i].slot >= frames[owner].end)
            owner++;
        if (!word_is_stale(locals->stale, &stack, owner, found[i].slot, found[i].is_half))
            found[kept++] = found[i];
    }
    g_array_set_size(locals->found, kept);
}

/* From the outermost frame, which holds an object longest. */
static void offer_some(struct locals *locals, struct marker *marker, struct root root, bool of_debris)
{
    const struct stack_frame *frames = (const struct stack_frame *)locals->frames->data;
    guint owner = locals->frames->len, named = G_MAXUINT;

    for (guint i = locals->found->len; i--;) {
        const struct local *local = &g_array_index(locals->found, struct local, i);

        while (owner && local->slot < frames[owner - 1].end)
            owner--;
        if (is_debris(locals, local, owner) != of_debris)
            continue;
        if (owner != named) {
            root.frame = NULL;
            named = owner;
            for (guint outer = owner;
                 outer < locals->frames->len && !name_frame(locals, &frames[outer].raw, &root); outer++)
                continue;
        }
        if (local->slot < locals->named_from)
            root.frame = NULL;
        marker_offer(marker, &root, local->object);
    }
}

/* Only frames that are known to be all of a native stack tell debris for sure. */
static void offer_found(struct locals *locals, struct marker *marker, uint64_t thread_object, bool is_whole)
{
    struct root root;

    if (!locals_root(locals->live, ROOT_LOCAL, thread_object, &root))
        return;
    offer_some(locals, marker, root, false);
    if (!is_whole)
        offer_some(locals, marker, root, true);
}

/* As far down as the stack was ever used. */
static uint64_t lowest_used(const struct jvm *jvm, uint64_t base, uint64_t size)
{
    static const uint8_t ZEROS[PAGE_BYTES];
    uint8_t page[PAGE_BYTES];
    uint64_t low = base;

    while (base - low < MIN(size, MOST_STACK_BYTES) && jvm_read(jvm, low - PAGE_BYTES, page, PAGE_BYTES) &&
           memcmp(page, ZEROS, PAGE_BYTES) != 0)
        low -= PAGE_BYTES;
    return low;
}

/* Takes this word of the stack for a return address. */
static bool aim_at(struct walker *walker, uint64_t index)
{
    const uint64_t *words = (const uint64_t *)walker->locals->words->data;

    walker->at = (struct frame_cursor){walker->locals->low + (index + 1) * WORD, unsigned_pc(words[index]),
                                       words[index - 1]};
    return in_code_cache(walker->jvm, walker->at.pc);
}

/* A thread in Java code has recorded no stack pointer. It is above the deepest return address from which the
 * stack can be walked to its end. */
static uint64_t guess_top(struct walker *walker)
{
    const struct locals *locals = walker->locals;

    for (guint i = 1; i < locals->words->len && walker->steps < MOST_STEPS; i++) {
        if (aim_at(walker, i) && walk(walker, STEP_NO_FRAME) && locals->frames->len)
            return walker->began_at.sp - (uint64_t)REGISTER_WORDS * WORD;
    }
    g_array_set_size(locals->frames, 0);
    return locals->low;
}

/* The inner frames of a thread that runs change under the walk, which may so end early. The outer ones stay.
 */
static void add_outer_frames(struct walker *walker)
{
    const struct locals *locals = walker->locals;

    walker->steps = 0;
    for (guint i = 1; i < locals->words->len && walker->steps < MOST_STEPS; i++) {
        guint known = locals->frames->len;

        if (known && locals->low + (uint64_t)i * WORD <
                         g_array_index(locals->frames, struct stack_frame, known - 1).end)
            continue;
        if (aim_at(walker, i) && !walk_on(walker, STEP_NO_FRAME))
            g_array_set_size(locals->frames, known);
    }
}

static bool has_stood_still(const struct locals *locals, uint64_t thread, uint64_t sp)
{
    const struct jvm *jvm = locals->live->jvm;
    size_t bytes = (size_t)locals->words->len * WORD;
    g_autofree void *again = g_malloc(bytes);

    return jvm_read(jvm, locals->low, again, bytes) && !memcmp(again, locals->words->data, bytes) &&
           jvm_word(jvm, thread + jvm->code.thread_anchor) == sp;
}

/* Only a sample of its registers tells the method that it is in right now. That takes a privilege. */
static void walk_from_sample(struct walker *walker, struct marker *marker, uint64_t thread)
{
    g_autofree struct thread_sample *sample = g_new(struct thread_sample, 1);
    struct frame_cursor guessed = walker->began_at;
    __u64 *below;
    bool is_walked;

    if (walker->locals->samples_left <= 0)
        return;
    walker->locals->samples_left--;
    if (!thread_sample_take(walker->jvm->process, thread_id(walker->jvm, thread), SAMPLE_TIMEOUT_MS, sample))
        return;
    walker->steps = 0;
    walker->at = (struct frame_cursor){sample->registers[REGISTER_SP], sample->registers[REGISTER_PC],
                                       sample->registers[REGISTER_FP]};
    below = (__u64 *)stack_words(walker, walker->at.sp - sizeof(sample->registers), SAMPLED_REGISTERS);
    is_walked = below && (walk(walker, STEP_NO_FRAME) || walker->locals->frames->len);
    if (!is_walked) {
        walker->at = guessed;
        walk(walker, STEP_NO_FRAME);
    }
    if (!below)
        return;
    /* They count as words of the innermost frame. */
    memcpy(below, sample->registers, sizeof(sample->registers));
    if (is_walked)
        walker->locals->named_from -= sizeof(sample->registers);
    find_locals(walker->locals, marker, sample->registers[REGISTER_SP] - sizeof(sample->registers), false);
}

static bool is_in_state(const struct jvm *jvm, uint64_t thread, const char *state)
{
    return jvm_uint(jvm, thread + jvm->threads.state, sizeof(int32_t)) == vm_constant(jvm->vm, state);
}

/* Unlike the JVM's own threads, such as its compilers, which have no Java frames. One that keeps calling into
 * the JVM can slip between the two reads. */
static bool runs_java(const struct jvm *jvm, uint64_t thread)
{
    for (int i = 0; i < STATE_LOOKS; i++) {
        if (is_in_state(jvm, thread, "_thread_in_Java") || jvm_word(jvm, thread + jvm->code.thread_anchor))
            return true;
    }
    return false;
}

/* For a moment, a thread that returns from Java code to the JVM has neither sign of its frames. */
static bool find_running_locals(struct walker *walker, struct marker *marker, uint64_t thread, uint64_t base)
{
    const struct jvm *jvm = walker->jvm;
    bool may_be_returning = is_in_state(jvm, thread, "_thread_in_vm"), has_frames = runs_java(jvm, thread);
    uint64_t top;

    if ((!has_frames && !may_be_returning) ||
        !copy_words(walker->locals, lowest_used(jvm, base, jvm_word(jvm, thread + jvm->threads.stack_size)),
                    base))
        return false;
    top = guess_top(walker);
    if (!has_frames && !walker->locals->frames->len)
        return false;
    find_locals(walker->locals, marker, top, false);
    walk_from_sample(walker, marker, thread);
    return true;
}

void locals_offer(struct locals *locals, struct marker *marker, uint64_t thread, uint64_t object)
{
    const struct jvm *jvm = locals->live->jvm;
    struct walker walker = {jvm, .locals = locals};
    uint64_t base = jvm_word(&locals->live->of_thread, thread + jvm->threads.stack_base);
    struct frame_cursor anchor = {0};
    bool is_whole = false;

    jvm_read(&locals->live->of_thread, thread + jvm->code.thread_anchor, &anchor, sizeof(anchor));
    if (anchor.sp) {
        if (!copy_words(locals, anchor.sp - 2ULL * WORD, base) ||
            !find_locals(locals, marker, anchor.sp, false))
            return;
        walker.at = anchor;
        walker.at.pc =
            anchor.pc ?: unsigned_pc(g_array_index(locals->words, uint64_t, MIN(1, locals->words->len - 1)));
        is_whole = walk(&walker, STEP_NO_FRAME) && has_stood_still(locals, thread, anchor.sp);
    } else if (!find_running_locals(&walker, marker, thread, base)) {
        return;
    }
    if (is_whole)
        drop_stale(locals, (struct raw_frame){0});
    else
        add_outer_frames(&walker);
    offer_found(locals, marker, object, is_whole);
}

/* Takes and returns the outermost frame so far, if it is known. */
static struct raw_frame offer_chunk(struct walker *walker, struct marker *marker, uint64_t thread,
                                    struct raw_frame inner)
{
    struct locals *locals = walker->locals;
    bool is_walked;

    if (!find_locals(locals, marker, 0, locals->live->layout.barrier == BARRIER_COLOUR_SHIFTED))
        return (struct raw_frame){0};
    is_walked = walk(walker, step_into_chunk(walker)) && locals->frames->len;
    if (is_walked)
        drop_stale(locals, inner);
    offer_found(locals, marker, thread, false);
    return is_walked ? g_array_index(locals->frames, struct stack_frame, locals->frames->len - 1).raw
                     : (struct raw_frame){0};
}

void locals_offer_virtual(struct feeder *feeder, struct marker *marker, uint64_t thread)
{
    struct live_heap *live = live_heap_of(feeder);
    struct locals *locals = live->locals;
    const struct continuation_layout *fields = &live->jvm->continuations;
    uint64_t continuation = locals->continuation ? live_load(live, thread + locals->continuation) : 0;
    uint64_t chunk = continuation ? live_load(live, continuation + fields->tail) : 0;
    struct raw_frame inner = {0};

    for (int i = 0; i < MOST_CHUNKS; i++) {
        const struct klass *klass = live_identify(live, chunk);
        struct walker walker = {live->jvm, .locals = locals};
        uint64_t base, parent;

        if (!klass || klass->form != FORM_CHUNK)
            return;
        base = chunk + klass->bytes;
        walker.at.sp = base + blocks_uint(&live->blocks, chunk + fields->chunk_sp, sizeof(int32_t)) * WORD;
        walker.chunk_end = base + chunk_bottom_words(live->jvm, fields, chunk) * WORD;
        if (walker.at.sp < walker.chunk_end &&
            copy_words(locals, walker.at.sp - 2ULL * WORD,
                       base + blocks_uint(&live->blocks, chunk + live->chunk_words, sizeof(int32_t)) * WORD))
            inner = offer_chunk(&walker, marker, thread, inner);
        parent = live_load(live, chunk + fields->chunk_parent);
        chunk = parent == chunk ? 0 : parent;
    }
}
