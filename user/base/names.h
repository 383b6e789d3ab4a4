/* One copy of each string and frame of a traced JVM, so that equal ones are equal pointers. Any thread may
 * add to it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define UNKNOWN_NAME "<unknown>"

/* The values that java.lang.StackTraceElement uses. */
enum {
    LINE_UNKNOWN = -1,
    LINE_NATIVE_METHOD = -2
};

enum frame_kind {
    FRAME_JAVA,
    FRAME_UNKNOWN, /* its code was freed before we read it */
    /* Only with --frames full: */
    FRAME_HIDDEN, /* a Java frame that Throwable leaves out */
    FRAME_STUB,   /* the JVM's generated code; the class is "<stub>" and the method its name */
    FRAME_NATIVE, /* the class is the library's file name, and the method the function's */
};

/* Strings are valid UTF-8, and otherwise whatever the JVM holds: control characters too. */
struct frame {
    const char *class_name; /* com.acme.Pool$Conn */
    const char *method;
    const char *file; /* NULL without debug information */
    int line;
    enum frame_kind kind;
};

enum stack_end {
    STACK_COMPLETE,
    STACK_TOO_DEEP, /* cut at STACK_DEPTH_LIMIT */
    STACK_BROKEN,   /* the outer frames, or all of them, could not be read */
};

enum {
    STACK_DEPTH_LIMIT = 256
};

struct stack {
    const struct frame **frames; /* innermost first */
    guint depth;
    enum stack_end end;
};

/* By its package. */
bool is_jdk_class(const char *class_name);

struct names;

struct names *names_new(void);
void names_free(struct names *names);

/* A process can invent names without end. Past this many bytes, new ones all read as unknown. */
void names_limit(struct names *names, size_t bytes);
bool names_are_full(struct names *names);

/* Results live as long as `names`. NULL stays NULL. */
const char *names_string(struct names *names, const char *text);
const struct frame *names_frame(struct names *names, struct frame frame);
const struct frame *names_unknown_frame(struct names *names);

/* With a * for each number, decimal or hexadecimal, as in "pool-*-thread-*". NULL if it is empty. */
const char *names_pattern(struct names *names, const char *name);
