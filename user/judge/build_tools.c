#include "judge/build_tools.h"

#define BRIEF_S 2.0

/* By main class or jar. */
static const struct {
    const char *glob;
    enum role role;
} TOOLS[] = {
    {"org.codehaus.plexus.classworlds.launcher.Launcher", ROLE_BUILDER},
    {"org.apache.maven.wrapper.MavenWrapperMain", ROLE_BUILDER},
    {"org.gradle.launcher.daemon.bootstrap.GradleDaemon", ROLE_BUILDER},
    {"org.apache.tools.ant.launch.Launcher", ROLE_BUILDER},
    {"sbt-launch*.jar", ROLE_BUILDER},
    {"xsbt.boot.Boot", ROLE_BUILDER},
    {"org.gradle.launcher.GradleMain", ROLE_CLIENT},
    {"org.gradle.wrapper.GradleWrapperMain", ROLE_CLIENT},
    {"gradle-wrapper.jar", ROLE_CLIENT},
    {"gradle-gradle-cli-main*.jar", ROLE_CLIENT},
    {"*com.sun.tools.javac.Main", ROLE_HELPER},
    {"*com.sun.tools.javadoc.Main", ROLE_HELPER},
    {"*jdk.javadoc.internal.tool.Main", ROLE_HELPER},
    {"*sun.tools.jar.Main", ROLE_HELPER},
    {"*jdk.tools.jlink.internal.Main", ROLE_HELPER},
    {"org.jetbrains.kotlin.daemon.KotlinCompileDaemon", ROLE_HELPER},
    {"org.jetbrains.kotlin.preloading.Preloader", ROLE_HELPER},
    {"scala.tools.nsc.Main", ROLE_HELPER},
};

enum role role_of(const struct jvm_report *jvm)
{
    if (!jvm->identity.is_started)
        return ROLE_PROGRAM;
    if (!jvm->identity.main_class)
        return jvm_running_s(jvm) < BRIEF_S ? ROLE_HELPER : ROLE_PROGRAM;
    for (guint i = 0; i < G_N_ELEMENTS(TOOLS); i++) {
        if (g_pattern_match_simple(TOOLS[i].glob, jvm->identity.main_class))
            return TOOLS[i].role;
    }
    return ROLE_PROGRAM;
}

bool is_build_tools_name(const char *text)
{
    return text && g_regex_match_simple(
                       "(^| )(java|jdk|sun|com\\.sun|sbt|xsbt|groovy|com\\.google\\.inject|"
                       "org\\.(apache\\.(maven|tools|ivy)|codehaus|eclipse\\.(aether|sisu)|gradle))\\.",
                       text, G_REGEX_RAW, 0);
}
