/* The probes of the `native` source, in the runtime, libzip and the C library. */
#pragma once

#include "trace/plan.h"

enum hook_place {
    AT_ENTRY,
    AT_RETURNS,
    AT_NEW_STREAM, /* these two, or else at the returns */
    AT_SYSTEM_CALLS,
    AT_SYSTEM_CALLS_OF_CALLEES,
    AT_HANDOVERS,           /* in musl, in place of the last two */
    AT_RETURNS_OR_CLEARING, /* calloc may end by a jump to memset, with the block as its first argument */
};

struct native_hook {
    enum handle_space space;
    enum handle_role role;
    enum handle_place place;
    enum handle_kind kind;
    enum hook_place placement;
    bool is_optional;                  /* few call it, and it may be missing or not decode */
    bool needs_arguments;              /* at its returns, whatever its role */
    const char *function, *other_name; /* in JDK 8, or in musl */
    const char *unless;                /* a function whose own hook takes this one's place */
};

/* clang-format off */
#define RELEASE(space, place, ...) {space, ROLE_RELEASES, place, 0, AT_ENTRY, .function = __VA_ARGS__}
#define ASK(space, role, place, ...) {space, role, place, 0, AT_ENTRY, .function = __VA_ARGS__}
#define GRANT(space, kind, placement, ...) {space, ROLE_GRANTS, PLACE_RESULT, kind, placement, .function = __VA_ARGS__}
/* clang-format on */

struct native_target {
    const struct process *process;
    const struct library *libjvm;    /* or whatever has the runtime's threads and classes */
    const struct library *libunsafe; /* with the natives of Unsafe */
    const struct native_hook
        *hooks; /* in those, up to an empty one; or NULL. They replace others of their space. */
    bool native_frames;
};

/* Plans all of this kind's probes, or none and says why. */
bool native_hooks_plan(const struct native_target *target, enum handle_space space, struct plan *plan,
                       GError **error);
