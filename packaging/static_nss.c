/* Linked into the static binary only. A static glibc still loads the modules that the host's nsswitch.conf
 * names, and those of another glibc can crash it. So it is kept to the lookups that are built in. */
#include <nss.h>

__attribute__((constructor)) static void use_built_in_lookups(void)
{
    static const char *const DATABASES[] = {"passwd", "group",    "initgroups",
                                            "hosts",  "services", "protocols"};

    for (unsigned i = 0; i < sizeof DATABASES / sizeof *DATABASES; i++)
        __nss_configure_lookup(DATABASES[i], "files");
}
