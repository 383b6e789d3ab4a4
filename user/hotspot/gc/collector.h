/* Which collector a JVM runs, and the layout that the kernel needs to follow it. */
#pragma once

#include "hotspot/jvm.h"

struct collector_facts {
    const char *name;
    struct gc_layout layout;
    char unfollowed_because[256]; /* empty unless COLLECTOR_UNFOLLOWED */
};

/* Only where objects lie, which needs no symbols, and completes jvm->objects. vm_check tells of failure. */
struct collector_facts collector_read_spaces(struct jvm *jvm);

/* Also completes jvm->objects, where a heap that cannot be read gets no bounds. vm_check must hold before. */
struct collector_facts collector_read(struct jvm *jvm);

/* Falls back to counting creations, as something that following needs is missing. */
void collector_give_up(struct jvm *jvm, struct collector_facts *facts, const char *missing);
