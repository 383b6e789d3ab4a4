#include "scene.h"

#include "ledger/own_code.h"

#define NETTY "java.nio.ByteBuffer.allocate:1 io.netty.buffer.Unpooled.buffer:2 "

static void test_whose_frame_is_the_readers(void **state)
{
    static const struct {
        const char *main_class, *app, *frames;
        guint own;
    } CASES[] = {
        {"com.acme.boot.Main", NULL, NETTY "net.rare.Codec.read:3 com.acme.shop.Cart.add:4", 3},
        {"shop/com.acme.Main", NULL, NETTY "net.rare.Codec.read:3 com.acme.shop.Cart.add:4", 3},
        {"com.acme.Main", NULL, NETTY "com.acmeter.Gauge.read:3 com.acme.Cart.add:4", 3},
        {"com.acme.Main", NULL, NETTY "net.rare.Codec.read:3 java.lang.Thread.run:4", 2},
        {"io.github.ann.Main", NULL, NETTY "io.github.bob.Codec.read:3 io.github.ann.shop.Cart.add:4", 3},
        {"Main", NULL, NETTY "net.rare.Codec.read:3 Cart.add:4", 3},
        {"org.apache.catalina.startup.Bootstrap", NULL,
         NETTY "com.acme.Cart.add:3 org.apache.catalina.Valve.invoke:4", 2},
        {"shop.jar", NULL, NETTY "com.acme.Cart.add:3 shop.Other.run:4", 2},
        {NULL, NULL, NETTY "com.acme.Cart$$SpringCGLIB$$0.add:-1 com.acme.Till.ring:4", 3},
        {NULL, NULL, NETTY "java.lang.Thread.run:3", 3},
        {"net.rare.Server", "com/acme/*", NETTY "net.rare.Codec.read:3 com.acme.Cart.add:4", 3},
        {"com.acme.Main", "io.netty", NETTY "com.acme.Cart.add:3", 1},
        {"com.acme.Main", "org.absent", NETTY "com.acme.Cart.add:3", 2},
    };

    for (guint i = 0; i < G_N_ELEMENTS(CASES); i++) {
        struct class_filter *filter = class_filter_new(NULL);
        struct stack stack = scene_stack(*state, CASES[i].frames);
        struct jvm_report jvm = {.identity.main_class = CASES[i].main_class};

        assert_true(!CASES[i].app || class_filter_add_app_package(filter, CASES[i].app));
        jvm.app_packages = class_filter_app_packages(filter);
        assert_int_equal(stack_own_frame(&jvm, &stack), CASES[i].own);
        g_free(stack.frames);
        class_filter_free(filter);
    }
}

/* Twenty frames under each of these packages. */
static void block_under(struct scene *scene, const char *const *packages)
{
    g_autoptr(GString) frames = g_string_new("java.net.Socket.open:1");

    for (; *packages; packages++) {
        for (int line = 1; line <= 20; line++)
            g_string_append_printf(frames, " %s.Layer.call:%d", *packages, line);
    }
    scene_block(scene, "Conn", scene_site(scene, "Conn", frames->str));
    scene_record(scene, 3);
}

static void test_the_own_frame_is_marked_under_a_library(void **state)
{
    block_under(*state, (const char *[]){"io.netty", "com.acme", "org.apache.catalina", NULL});

    const char *text = scene_render(*state, ".txt", 10);

    assert_says(text, "made by the call at com.acme.Layer.call(Layer.java:1) (into io.netty.Layer)");
    assert_says(text,
                "more frames at io.netty.Layer.call(Layer.java:20) > at com.acme.Layer.call(Layer.java:1)");
    assert_says(scene_render(*state, ".json", 10), "\"own_frame\": 21");
}

static void test_a_wrong_guess_still_shows_the_own_frame(void **state)
{
    block_under(*state, (const char *[]){"net.rare", "com.acme", "org.apache.catalina", NULL});
    assert_says(scene_render(*state, ".txt", 10), "> at net.rare.Layer.call(Layer.java:1)");
    assert_says(scene_render(*state, ".txt", 10), "more frames at com.acme.Layer.call(Layer.java:1)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(test_whose_frame_is_the_readers),
        scene_test(test_the_own_frame_is_marked_under_a_library),
        scene_test(test_a_wrong_guess_still_shows_the_own_frame),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
