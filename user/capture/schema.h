/* The tables of a capture file, and where each column lies in a report. See docs/capture-format.md.
 *
 * Every later release must read what this one writes. Add columns and tables freely: a reader leaves a
 * missing one at zero. Any other change, a new word in an old column too, takes a new CAPTURE_VERSION. */
#pragma once

#include "output/format_options.h"

enum {
    CAPTURE_APPLICATION_ID = 0x4a4c4b42, /* JLKB */
    CAPTURE_VERSION = 2,
};

enum column_type {
    COLUMN_U64,
    COLUMN_INT,
    COLUMN_BOOL,
    COLUMN_DOUBLE,
    COLUMN_FLOAT,
    COLUMN_NAME, /* text that is never NULL */
    COLUMN_TEXT,
    COLUMN_WORD,  /* an enumeration */
    COLUMN_STACK, /* the frames of a struct stack, as a JSON array of their ids */
};

struct column {
    const char *name; /* NULL ends a list of them */
    enum column_type type;
    unsigned offset;
    const char *(*word)(unsigned value);
    unsigned words;
};

/* What the keys before a row's columns are. Rows are numbered from 0 in the order of the report. */
enum owner_kind {
    OWNED_BY_NONE,
    OWNED_BY_JVM,    /* jvm */
    OWNED_BY_SITE,   /* jvm, site */
    OWNED_BY_DUMP,   /* jvm, dump */
    OWNED_BY_HOLDER, /* jvm, holder */
};

struct table_schema {
    const char *name;
    enum owner_kind owner;
    const char *number; /* the column that numbers its rows, or NULL */
    size_t row_bytes;
    const struct column *columns;
};

/* A table that holds a GArray or a struct series of its owner. */
struct list_schema {
    struct table_schema table;
    size_t offset;
    bool is_series;
};

struct options_row {
    const char *written_by;
    struct format_options options;
};

struct jvm_row {
    struct jvm_report jvm;
    struct origin finalizing; /* with no class if there is none */
};

struct site_row {
    struct site_report site;
    struct origin origin;
};

struct account_table_row {
    enum account_kind kind;
    struct allowance allowance;
    struct account_ruling ruling;
};

struct total_row {
    const char *name; /* totals_series_name() */
    struct point point;
};

struct untraced_row {
    enum resource resource;
    const char *because;
};

extern const struct table_schema ACCOUNTS_TABLE, MEMORY_TABLE, TOTALS_TABLE, UNTRACED_TABLE;
extern const struct table_schema OPTIONS_TABLE, FRAMES_TABLE, JVMS_TABLE, LOSSES_TABLE, SITES_TABLE,
    DUMPS_TABLE, DUMP_OBJECTS_TABLE, SURVEYS_TABLE, SURVEY_CLASSES_TABLE, HOLDERS_TABLE, HOLDER_STEPS_TABLE,
    HOLDER_CLASSES_TABLE;

/* Begins with the moments of each examiner, and ends with a table that has no name. */
extern const struct list_schema LISTS[];
