/* Classes, their names and their fields. The caller frees each string; NULL means unreadable. */
#pragma once

#include "openj9/vm.h"

#define CLASS_EYECATCHER 0x99669966 /* its first word */

enum {
    CLASS_BYTES_LIMIT = 1024,
    CLASS_WAS_REPLACED = 0x4000000,
    FIELD_IS_STATIC = 0x8,
    FIELD_IS_FINAL = 0x10,
    FIELD_IS_REFERENCE = 0x20000,
    FIELD_IS_LONG = 0x40000,
    CONSTANT_BYTES = 16,
};

/* A byte for each constant. */
enum constant_type {
    CONSTANT_CLASS = 1,
    CONSTANT_STRING,
    CONSTANT_FIELD = 7,
    CONSTANT_METHOD_TYPE = 13,
    CONSTANT_METHOD_HANDLE,
    CONSTANT_DYNAMIC = 17,
};

/* Of a J9UTF8. */
char *j9_text(const struct j9 *jvm, uint64_t text);

/* As Java spells it: com.acme.Pool$Conn. */
char *j9_class_name(const struct j9 *jvm, uint64_t klass);
uint64_t j9_superclass(const struct j9 *jvm, uint64_t klass);

/* As a lambda's is. */
bool j9_class_is_hidden(const struct j9 *jvm, uint64_t klass);

/* What the JVM's list has of each, which takes one read. */
struct listed_class {
    uint64_t address, rom, loader, flags;
};

/* All but the primitive ones, and those that a redefinition replaced. NULL if an unloading got in the way. */
GArray *j9_list_classes(const struct j9 *jvm);

/* By its internal name, among the boot loader's; or 0. */
uint64_t j9_find_class(const struct j9 *jvm, const char *name);

struct declared_field {
    uint64_t name, signature; /* J9UTF8 */
    uint32_t modifiers;
    /* In an instance, or among the class's statics. Only of references and static longs; else 0. */
    uint32_t offset;
};

/* Those that this very class declares, and with no name the references that the JVM has added. NULL if they
 * make no sense. */
GArray *j9_fields(const struct j9 *jvm, uint64_t klass);

/* The offset of an instance's, or 0. */
uint32_t j9_reference_field(const struct j9 *jvm, uint64_t klass, const char *name);

/* The address of a reference or a long, which takes a word; or 0. */
uint64_t j9_static_field(const struct j9 *jvm, uint64_t klass, const char *name);
