#include "hotspot/code.h"

#include "hotspot/nmethods.h"

enum {
    STUB_NAME_BYTES = 128
};

/* Asked after the names were read, so that a change in the meantime shows too. */
static bool is_still_there(const struct jvm *jvm, const struct raw_stack *stack, const struct raw_frame *raw)
{
    if (raw->facts.kind == RAW_INTERPRETED)
        return method_is_still_there(jvm, raw);
    /* Dead code lingers after the classes inlined in it are gone. */
    return describe_pc(jvm, raw->place) == raw->facts.bits &&
           (!stack->generation || *stack->generation == stack->walked_in ||
            nmethod_is_alive(jvm, find_blob(jvm, raw->place)));
}

static const struct frame *name_stub(const void *context, struct names *names, uint64_t pc)
{
    const struct jvm *jvm = context;
    char name[STUB_NAME_BYTES];
    g_autofree char *valid = NULL;

    if (!process_read_string(jvm->process, jvm_word(jvm, find_blob(jvm, pc) + jvm->code.blob_name), name,
                             sizeof(name)))
        return NULL;
    valid = g_utf8_make_valid(name, -1);
    return names_frame(names, (struct frame){"<stub>", valid, NULL, LINE_UNKNOWN, FRAME_STUB});
}

static bool name_java(const void *context, struct names *names, const struct raw_stack *stack,
                      const struct raw_frame *raw, bool may_guess, struct inlining *inlining)
{
    const struct jvm *jvm = context;
    struct position positions[INLINE_DEPTH_LIMIT] = {{raw->place, raw->facts.detail}};

    inlining->count = raw->facts.kind == RAW_INTERPRETED
                          ? 1
                          : nmethod_positions(jvm, find_blob(jvm, raw->place), raw->place,
                                              may_guess ? &inlining->is_guess : NULL, positions);
    inlining->misplaces_allocations =
        raw->facts.kind == RAW_COMPILED && nmethod_is_graals(jvm, find_blob(jvm, raw->place));
    for (size_t i = 0; i < inlining->count; i++) {
        inlining->frames[i] = method_frame(jvm, names, positions[i]);
        if (!inlining->frames[i])
            return false;
    }
    return inlining->count && is_still_there(jvm, stack, raw);
}

struct code_reader code_reader_of(const struct jvm *jvm)
{
    return (struct code_reader){jvm, jvm->process, name_java, name_stub};
}
