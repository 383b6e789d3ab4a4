#include "hprof/hprof.h"

#define MAGIC "JAVA PROFILE "

enum {
    RECORD_SYMBOL = 0x01,
    RECORD_CLASS_NAME = 0x02,
    RECORD_FRAME = 0x04,
    RECORD_TRACE = 0x05,
    RECORD_WHOLE_HEAP = 0x0c, /* JDK 8 may write this in place of segments and their end */
    RECORD_SEGMENT = 0x1c,
    RECORD_END = 0x2c,

    HEAP_CLASS = 0x20,
    HEAP_INSTANCE = 0x21,
    HEAP_OBJECT_ARRAY = 0x22,
    HEAP_PRIMITIVE_ARRAY = 0x23,

    SERIAL_SIZE = 4,
    RECORD_HEADER_SIZE = 9,
    IDS_AT_ONCE = INPUT_WINDOW / sizeof(uint64_t) / 4,
    PRIMITIVE_BYTES_SHOWN = 512,
};

struct parser {
    struct input *input;
    const struct hprof_visitor *visitor;
    void *context;
    uint64_t left; /* of the record */
};

#define VISIT(parser, callback, ...)                                                                         \
    do {                                                                                                     \
        if ((parser)->visitor->callback && !(parser)->input->error)                                          \
            (parser)->visitor->callback((parser)->context, __VA_ARGS__);                                     \
    } while (0)

guint hprof_type_size(const struct input *input, guint type)
{
    static const uint8_t SIZES[HPROF_TYPE_COUNT] = {
        [HPROF_BOOLEAN] = 1, [HPROF_CHAR] = 2,  [HPROF_FLOAT] = 4, [HPROF_DOUBLE] = 8,
        [HPROF_BYTE] = 1,    [HPROF_SHORT] = 2, [HPROF_INT] = 4,   [HPROF_LONG] = 8,
    };

    return type == HPROF_OBJECT ? input->id_size : type < HPROF_TYPE_COUNT ? SIZES[type] : 0;
}

static inline void claim(struct parser *parser, uint64_t size)
{
    if (size > parser->left)
        input_fail_damaged(parser->input, "a record that is too short for its contents");
    else
        parser->left -= size;
}

static inline const uint8_t *take(struct parser *parser, uint64_t size)
{
    claim(parser, size);
    if (size > INPUT_WINDOW)
        input_fail_damaged(parser->input, "an impossibly large name or object");
    return input_take(parser->input, size);
}

static inline uint64_t number(struct parser *parser, size_t size)
{
    const uint8_t *bytes = take(parser, size);

    return bytes ? big_endian(bytes, size) : 0;
}

static inline uint64_t read_id(struct parser *parser)
{
    return parser->input->id_size == 8 ? number(parser, 8) : number(parser, 4);
}

static void skip(struct parser *parser, uint64_t size)
{
    claim(parser, size);
    input_skip(parser->input, size);
}

/* Valid even on failure. */
static enum hprof_type read_type(struct parser *parser)
{
    guint type = number(parser, 1);

    if (hprof_type_size(parser->input, type))
        return type;
    input_fail_damaged(parser->input, "a value of no known type");
    return HPROF_BYTE;
}

static void read_symbol(struct parser *parser)
{
    uint64_t id = read_id(parser), length = parser->left;
    const uint8_t *text = take(parser, length);

    VISIT(parser, symbol, id, text, length);
}

static void read_class_name(struct parser *parser)
{
    uint32_t serial = number(parser, SERIAL_SIZE);
    uint64_t id = read_id(parser), name;

    take(parser, SERIAL_SIZE);
    name = read_id(parser);
    VISIT(parser, class_name, serial, id, name);
}

static void read_frame(struct parser *parser)
{
    struct hprof_frame frame = {.id = read_id(parser)};

    frame.method_name = read_id(parser);
    read_id(parser); /* the signature */
    frame.file_name = read_id(parser);
    frame.class_serial = number(parser, SERIAL_SIZE);
    frame.line = number(parser, 4);
    VISIT(parser, frame, &frame);
}

/* Of a very deep stack, only the inner frames. */
static void read_trace(struct parser *parser)
{
    uint32_t serial = number(parser, SERIAL_SIZE), count;
    const uint8_t *ids;

    take(parser, SERIAL_SIZE);
    count = number(parser, 4);
    count = MIN(count, IDS_AT_ONCE);
    ids = take(parser, count * parser->input->id_size);
    VISIT(parser, trace, serial, ids, count);
}

static void read_root(struct parser *parser, enum hprof_root_kind kind)
{
    struct hprof_root root = {.id = read_id(parser), .kind = kind, .place = UINT32_MAX};
    bool has_place =
        kind == HPROF_ROOT_JNI_LOCAL || kind == HPROF_ROOT_JAVA_FRAME || kind == HPROF_ROOT_THREAD;

    if (kind == HPROF_ROOT_JNI_GLOBAL)
        read_id(parser);
    if (has_place || kind == HPROF_ROOT_NATIVE_STACK || kind == HPROF_ROOT_THREAD_BLOCK)
        root.thread = number(parser, SERIAL_SIZE);
    if (has_place)
        root.place = number(parser, 4);
    VISIT(parser, root, &root);
}

static void read_fields(struct parser *parser, bool is_static, GArray *fields)
{
    for (guint count = number(parser, 2); count && !parser->input->error; count--) {
        struct hprof_field field = {.name = read_id(parser), .is_static = is_static};

        field.type = read_type(parser);
        if (is_static)
            field.value = number(parser, hprof_type_size(parser->input, field.type));
        g_array_append_val(fields, field);
    }
}

static void read_class(struct parser *parser)
{
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct hprof_field));
    struct hprof_class class = {.id = read_id(parser), .fields = fields};

    take(parser, SERIAL_SIZE);
    class.super = read_id(parser);
    class.loader = read_id(parser);
    class.signers = read_id(parser);
    class.protection_domain = read_id(parser);
    take(parser, 2 * parser->input->id_size + 4); /* two reserved ids, and the instance size */
    for (guint constants = number(parser, 2); constants && !parser->input->error; constants--) {
        take(parser, 2);
        take(parser, hprof_type_size(parser->input, read_type(parser)));
    }
    read_fields(parser, true, fields);
    read_fields(parser, false, fields);
    VISIT(parser, class, &class);
}

static uint64_t read_object_id(struct parser *parser)
{
    uint64_t id = read_id(parser);

    take(parser, SERIAL_SIZE); /* of an empty trace */
    return id;
}

/* Most of a dump is these, so the fixed part is taken at once. */
static void read_instance(struct parser *parser)
{
    size_t id_size = parser->input->id_size;
    const uint8_t *head = take(parser, 2 * id_size + SERIAL_SIZE + 4), *values;
    uint64_t id, class_id;
    uint32_t size;

    if (!head)
        return;
    id = hprof_id_at(parser->input, head, 0);
    class_id = hprof_id_at(parser->input, head + SERIAL_SIZE, 1);
    size = big_endian(head + 2 * id_size + SERIAL_SIZE, 4);
    values = take(parser, size);
    VISIT(parser, instance, id, class_id, values, size);
}

static void read_object_array(struct parser *parser)
{
    uint64_t id = read_object_id(parser);
    uint32_t length = number(parser, 4);
    uint64_t class_id = read_id(parser);

    VISIT(parser, object_array, id, class_id, length);
    while (length && !parser->input->error) {
        uint32_t count = MIN(length, IDS_AT_ONCE);
        const uint8_t *ids = take(parser, count * parser->input->id_size);

        VISIT(parser, elements, ids, count);
        length -= count;
    }
}

static void read_primitive_array(struct parser *parser)
{
    uint64_t id = read_object_id(parser), length = number(parser, 4);
    enum hprof_type type = read_type(parser);
    uint64_t size = length * hprof_type_size(parser->input, type), shown = MIN(size, PRIMITIVE_BYTES_SHOWN);
    const uint8_t *values = take(parser, shown);

    if (type == HPROF_OBJECT)
        input_fail_damaged(parser->input, "a primitive array of objects");
    VISIT(parser, primitive_array, id, type, length, values, shown);
    skip(parser, size - shown);
}

static void read_heap(struct parser *parser)
{
    while (parser->left && !parser->input->error) {
        guint tag = number(parser, 1);

        if (tag == HEAP_INSTANCE)
            read_instance(parser);
        else if (tag == HEAP_PRIMITIVE_ARRAY)
            read_primitive_array(parser);
        else if (tag == HEAP_OBJECT_ARRAY)
            read_object_array(parser);
        else if (tag == HEAP_CLASS)
            read_class(parser);
        else if ((tag >= HPROF_ROOT_JNI_GLOBAL && tag <= HPROF_ROOT_THREAD) || tag == HPROF_ROOT_UNKNOWN)
            read_root(parser, tag);
        else
            input_fail_damaged(parser->input, "a heap record of no known kind");
    }
}

/* Returns whether more should follow. */
static bool read_record(struct parser *parser)
{
    guint tag;

    parser->left = RECORD_HEADER_SIZE;
    tag = number(parser, 1);
    take(parser, 4); /* a time */
    parser->left = number(parser, 4);
    if (tag == RECORD_SYMBOL)
        read_symbol(parser);
    else if (tag == RECORD_CLASS_NAME)
        read_class_name(parser);
    else if (tag == RECORD_FRAME)
        read_frame(parser);
    else if (tag == RECORD_TRACE)
        read_trace(parser);
    else if (tag == RECORD_SEGMENT || tag == RECORD_WHOLE_HEAP)
        read_heap(parser);
    skip(parser, parser->left);
    return !parser->input->error && tag != RECORD_END && tag != RECORD_WHOLE_HEAP;
}

bool hprof_read_time(struct input *input, int64_t *unix_ms)
{
    struct parser parser = {.input = input, .left = UINT64_MAX};
    const uint8_t *version;

    input_rewind(input);
    for (const char *expected = MAGIC; *expected; expected++)
        if (number(&parser, 1) != (guchar)*expected)
            input_fail(input, "this is not an HPROF heap dump. `jcmd PID GC.heap_dump FILE` writes one on "
                              "HotSpot. For an address in a dump of OpenJ9, use `jleakbpf whois`.");
    version = take(&parser, sizeof("1.0.2"));
    if (version && memcmp(version, "1.0.1", sizeof("1.0.1")) != 0 &&
        memcmp(version, "1.0.2", sizeof("1.0.2")) != 0)
        input_fail(input,
                   "this version of HPROF is unsupported: only HotSpot's 1.0.1 and 1.0.2 can be read.");
    input->id_size = number(&parser, 4);
    if (input->id_size != 4 && input->id_size != 8)
        input_fail_damaged(input, "ids of neither 4 nor 8 bytes");
    *unix_ms = number(&parser, 8);
    return !input->error;
}

bool hprof_visit(struct input *input, const struct hprof_visitor *visitor, void *context)
{
    struct parser parser = {.input = input, .visitor = visitor, .context = context};
    int64_t unix_ms;
    bool more = hprof_read_time(input, &unix_ms);

    while (more && !(visitor->has_enough && visitor->has_enough(context)))
        more = read_record(&parser);
    return !input->error;
}
