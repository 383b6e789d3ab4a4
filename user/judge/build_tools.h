/* Tells the JVMs of a build apart. A build tool grows through every build, and then ends. */
#pragma once

#include "ledger/report.h"

/* Foremost first. */
enum role {
    ROLE_PROGRAM, /* tests too, and whatever the user chose to attach to */
    ROLE_BUILDER, /* may run tests itself */
    ROLE_CLIENT,  /* of a builder that is a daemon */
    ROLE_HELPER,  /* a compiler, or a script's `java -version` */
};

enum role role_of(const struct jvm_report *jvm);

/* Whether the text, such as a class or a holder's name, has a package of a build tool or of the JDK. */
bool is_build_tools_name(const char *text);
