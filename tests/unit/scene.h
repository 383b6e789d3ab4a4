/* A ledger filled by hand, in the tracer's place. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "formats/formats.h"

/* cmocka's macro would hide the product's function. */
#undef fail

struct scene {
    struct ledger *ledger;
    struct snapshot next; /* what scene_record() records; it carries over from one to the next */
    struct class_filter *filter;
    struct report *report;
    char *rendered;
};

int scene_setup(void **state);
int scene_teardown(void **state);
#define scene_test(test) cmocka_unit_test_setup_teardown(test, scene_setup, scene_teardown)

/* Frames are written "a.b.C.m:12", innermost first, between spaces. The caller frees the array. */
struct stack scene_stack(struct scene *scene, const char *frames);
int scene_site(struct scene *scene, const char *class_name, const char *frames);
struct tally *scene_tally(struct scene *scene, int site);
void scene_untracked(struct scene *scene, const char *class_name, uint64_t count);
void scene_block(struct scene *scene, const char *class_name, int site);
void scene_filter(struct scene *scene, const char *glob);

/* The queue's length is what the tallies and the untracked classes add up to. */
void scene_record(struct scene *scene, double time_s);

/* Each result lasts until the next call. */
const struct jvm_report *scene_judge(struct scene *scene);
const char *scene_render(struct scene *scene, const char *path, guint top);

const struct site_report *ranked(const struct jvm_report *jvm, guint rank);

/* Both take any run of spaces and line breaks for one space. */
void assert_says(const char *text, const char *phrase);
void assert_omits(const char *text, const char *phrase);
