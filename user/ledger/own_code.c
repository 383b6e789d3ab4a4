#include "ledger/own_code.h"

#include "ledger/lines.h"

/* clang-format off */
static const char LIBRARIES[] =
    "akka,ch.qos,clojure,co.elastic,com.alibaba.druid,com.alibaba.fastjson,com.amazonaws,com.azure,com.codahale,"
    "com.datastax,com.esotericsoftware,com.fasterxml,com.github.benmanes,com.github.luben,com.google,com.hazelcast,"
    "com.ibm,com.intellij,com.linecorp.armeria,com.lmax,com.mchange,com.microsoft.sqlserver,com.mongodb,com.mysql,"
    "com.netflix,com.newrelic,com.rabbitmq,com.squareup,com.thoughtworks,com.typesafe,com.zaxxer,datadog,feign,"
    "freemarker,graphql,groovy,io.dropwizard,io.github.resilience4j,io.grpc,io.helidon,io.javalin,io.ktor,io.lettuce,"
    "io.micrometer,io.micronaut,io.netty,io.opentelemetry,io.prometheus,io.quarkus,io.r2dbc,io.reactivex,io.smallrye,"
    "io.undertow,io.vertx,jakarta,javassist,junit,kafka,kotlin,kotlinx,net.bytebuddy,net.jpountz,net.sf,okhttp3,okio,"
    "oracle,org.apache,org.aspectj,org.asynchttpclient,org.bouncycastle,org.codehaus,org.eclipse,org.ehcache,"
    "org.elasticsearch,org.glassfish,org.graalvm,org.gradle,org.h2,org.hibernate,org.hsqldb,org.infinispan,org.jboss,"
    "org.jctools,org.jooq,org.jruby,org.json,org.junit,org.lwjgl,org.mariadb,org.mockito,org.mozilla,org.mybatis,"
    "org.objectweb,org.opensearch,org.postgresql,org.python,org.quartz,org.redisson,org.rocksdb,org.slf4j,"
    "org.springframework,org.sqlite,org.testng,org.thymeleaf,org.wildfly,org.xerial,org.xnio,org.yaml,play,reactor,"
    "redis.clients,retrofit2,scala,software.amazon,weblogic,worker.org.gradle";
/* clang-format on */

/* Second parts of a name that many owners share, as in io.github.someone or uk.co.acme. */
static const char SHARED_DOMAINS[] = "ac,apache,co,com,eclipse,edu,github,gitlab,google,gov,org";

enum {
    LONGEST_TOP_DOMAIN = 3
};

/* `packages` has commas between them. Each may be a class too. */
static bool is_under(const char *packages, const char *name)
{
    for (const char *package = packages; *package; package += *package == ',') {
        size_t length = strcspn(package, ",");

        if (*package == *name && !strncmp(package, name, length) && strchr(".$", name[length]))
            return true;
        package += length;
    }
    return false;
}

bool is_library_class(const char *class_name)
{
    return is_jdk_class(class_name) || is_under(LIBRARIES, class_name);
}

/* With its last dot; 0 for a class with no package. */
static size_t root_length(const char *class_name)
{
    const char *first = strchr(class_name, '.');
    const char *second = first && first - class_name <= LONGEST_TOP_DOMAIN ? strchr(first + 1, '.') : NULL;
    const char *third = second && is_under(SHARED_DOMAINS, first + 1) ? strchr(second + 1, '.') : NULL;

    return first ? (third ?: second ?: first) + 1 - class_name : 0;
}

bool classes_share_root(const char *a, const char *b)
{
    size_t length = root_length(a);

    return length == root_length(b) && !strncmp(a, b, length);
}

/* A proxy is put into the package of the class that it stands for, but has no source. */
static bool has_source(const struct frame *frame)
{
    return frame->kind == FRAME_JAVA &&
           (frame->line != LINE_UNKNOWN ||
            (!strstr(frame->class_name, "$$") && !strstr(frame->class_name, "$Proxy")));
}

/* NULL for a jar. That of a module follows a slash. */
static const char *main_class_of(const struct jvm_report *jvm)
{
    const char *name = jvm ? jvm->identity.main_class : NULL, *slash = name ? strrchr(name, '/') : NULL;

    return !name || g_str_has_suffix(name, ".jar") ? NULL : slash ? slash + 1 : name;
}

guint stack_own_frame(const struct jvm_report *jvm, const struct stack *stack)
{
    const char *chosen = jvm ? jvm->app_packages : NULL, *main_class = main_class_of(jvm);
    guint first_unknown = stack->depth;

    for (guint i = 0; chosen && i < stack->depth; i++) {
        if (has_source(stack->frames[i]) && is_under(chosen, stack->frames[i]->class_name))
            return i;
    }
    for (guint i = 0; i < stack->depth; i++) {
        const char *name = stack->frames[i]->class_name;

        if (!has_source(stack->frames[i]) || is_library_class(name))
            continue;
        if (!main_class || classes_share_root(main_class, name))
            return i;
        first_unknown = MIN(first_unknown, i);
    }
    return first_unknown;
}

guint stack_marked_frame(const struct jvm_report *jvm, const struct stack *stack)
{
    guint own = stack_own_frame(jvm, stack);

    return own < stack->depth ? own : stack_first_application_frame(stack);
}

struct stack stack_from_own(const struct jvm_report *jvm, const struct origin *origin)
{
    struct stack stack = stack_from_new(origin);
    guint own = stack_own_frame(jvm, &stack);

    return own < stack.depth ? (struct stack){stack.frames + own, stack.depth - own, stack.end}
                             : stack_from_line(origin);
}

const struct frame *origin_own_frame(const struct jvm_report *jvm, const struct origin *origin)
{
    struct stack stack = stack_from_own(jvm, origin);

    return stack.depth ? stack.frames[0] : NULL;
}
