#include "hotspot/jvm.h"

#include "hotspot/layout.h"
#include "runtime/main_class.h"
#include "target/debug_symbols.h"

enum {
    FIRST_MODERN_RELEASE = 11,
    VERSION_BYTES = 512,
};

/* The first Java thread to be counted is main; the next ones start once the core classes are ready. */
bool jvm_has_started(struct jvm *jvm)
{
    const unsigned main_and_two_more = 3;

    return vm_static(jvm->vm, "Threads::_number_of_threads", sizeof(int32_t)) >= main_and_two_more;
}

static char *find_in_static_string(struct jvm *jvm, const char *field, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char text[VERSION_BYTES];

    if (!process_read_string(jvm->process, vm_static(jvm->vm, field, WORD), text, sizeof(text)) ||
        !g_regex_match(regex, text, 0, &match))
        return NULL;
    return g_match_info_fetch(match, 0);
}

static bool read_version(struct jvm *jvm, GError **error)
{
    /* Up to JDK 8, HotSpot had version numbers of its own. */
    if (vm_has(jvm->vm, "Abstract_VM_Version::_vm_security_version")) {
        jvm->release = (int)vm_static(jvm->vm, "Abstract_VM_Version::_vm_major_version", sizeof(int32_t));
        jvm->version =
            find_in_static_string(jvm, "Abstract_VM_Version::_s_vm_release", "^[-+.0-9A-Za-z]{1,60}");
    } else {
        jvm->version = find_in_static_string(jvm, "Abstract_VM_Version::_s_internal_vm_info_string",
                                             "(?<=\\()1\\.[6-8]\\.0[-_0-9A-Za-z]{0,50}");
        jvm->release = jvm->version ? jvm->version[strlen("1.")] - '0' : OLDEST_RELEASE;
    }
    if (!jvm->version)
        jvm->version = g_strdup_printf("%d", jvm->release);
    if (jvm->release == OLDEST_RELEASE || jvm->release >= FIRST_MODERN_RELEASE)
        return true;
    return fail(error, "it runs Java %s, whose collectors we do not know. Use JDK 8, or 11 or later.",
                jvm->version);
}

char *jvm_read_main_class(struct jvm *jvm)
{
    return main_class_read(jvm->process, vm_static(jvm->vm, "Arguments::_java_command", WORD));
}

struct jvm *jvm_peek(struct process *process, GError **error)
{
    struct jvm *jvm = g_new0(struct jvm, 1);

    jvm->process = process;
    jvm->libjvm = library_open(process, "libjvm.so", error);
    jvm->vm = jvm->libjvm ? vmstructs_read(process, jvm->libjvm, error) : NULL;
    if (!jvm->vm)
        g_clear_pointer(&jvm, jvm_free);
    return jvm;
}

bool jvm_read_layout(struct jvm *jvm, bool wants_symbols, const char *symbols_path, GError **error)
{
    return read_version(jvm, error) &&
           (!wants_symbols || debug_symbols_load(jvm->process, jvm->libjvm, symbols_path, error)) &&
           layout_read(jvm, error);
}

void jvm_free(struct jvm *jvm)
{
    if (!jvm)
        return;
    vmstructs_free(jvm->vm);
    library_free(jvm->libjvm);
    g_free(jvm->version);
    g_free(jvm);
}
