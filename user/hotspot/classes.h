/* Classes, their names and their fields. The caller frees each string; NULL means unreadable. */
#pragma once

#include "hotspot/jvm.h"

#define KLASS_LOADER "Klass::_class_loader_data|InstanceKlass::_class_loader_data"

char *symbol_text(const struct jvm *jvm, uint64_t symbol);
char *pool_text(const struct jvm *jvm, uint64_t pool, uint32_t index);

/* As Java spells it: com.acme.Pool$Conn. */
char *class_name(const struct jvm *jvm, uint64_t klass);
char *class_name_from(const struct jvm *jvm, uint64_t symbol);

/* One of the classes that the JVM itself needs, by its internal name, or 0. */
uint64_t class_find_core(struct jvm *jvm, const char *internal_name);

/* A walk of the JVM's lists strays if classes are unloaded under it. They have the newest first, so one that
 * has reached the oldest did not. The table's keys are addresses. */
bool classes_are_all_listed(struct jvm *jvm, GHashTable *listed);

/* A loaded class whose superclass is Object, or 0. This may read every such class. */
uint64_t class_find_below_object(struct jvm *jvm, const char *internal_name);

struct declared_field {
    uint32_t offset;
    uint16_t name_index, signature_index; /* in the class's pool */
    bool is_static, is_final;
};

/* Those of its source code that this very class declares. */
GArray *class_fields(const struct jvm *jvm, uint64_t klass);

/* The offset of a field that this very class declares, or 0. A static one lies in the mirror. */
uint32_t class_field(const struct jvm *jvm, uint64_t klass, const char *name);

/* The same, but a missing field fails vm_check. */
uint32_t class_require_field(struct jvm *jvm, uint64_t klass, const char *name);

static inline uint64_t class_super(const struct jvm *jvm, uint64_t klass)
{
    return jvm_word(jvm, klass + jvm->code.klass_super);
}

enum {
    HEAD_LIMIT = 512 /* for the first bytes of a class or of a loader's data, which one read fetches */
};

static inline uint64_t head_member(const uint8_t *head, uint32_t offset)
{
    uint64_t value;

    memcpy(&value, head + offset, sizeof(value));
    return value;
}
