/* Takes the layout from j9ddr.dat, and checks it against the live process: the file may be another build's.
 */
#include "openj9/classes.h"
#include "openj9/known.h"
#include "openj9/methods.h"
#include "openj9/threads.h"
#include "target/mappings.h"

#include "bpf/openj9/jvm/special.h"

enum {
    VERSION_BYTES = 256,
    RELEASE_SHIFT = 8,
};

enum policy_number {
    POLICY_THROUGHPUT = 1,
    POLICY_AVERAGE_PAUSE,
    POLICY_GENCON,
    POLICY_BALANCED,
    POLICY_METRONOME,
    POLICY_NONE,
};

/* What the code takes for granted. */
static const struct assumption {
    const char *name;
    uint64_t value;
} CONSTANTS[] =
    {
        {"J9JavaAccessFlags.J9AccClassDepthMask", CLASS_DEPTH_MASK},
        {"J9JavaAccessFlags.J9AccClassRAMArray", CLASS_IS_ARRAY},
        {"J9JavaAccessFlags.J9AccClassFinalizeNeeded", CLASS_NEEDS_FINALIZING},
        {"J9JavaAccessFlags.J9AccClassHotSwappedOut", CLASS_WAS_REPLACED},
        {"J9JavaAccessFlags.J9AccEmptyMethod", METHOD_IS_EMPTY},
        {"J9JavaAccessFlags.J9AccMethodObjectConstructor", METHOD_CONSTRUCTS_OBJECT},
        {"J9JavaAccessFlags.J9AccMethodHasDebugInfo", METHOD_HAS_LINES},
        {"J9JavaAccessFlags.J9AccMethodFrameIteratorSkip", METHOD_IS_HIDDEN},
        {"J9Consts.J9_PRIVATE_FLAGS_FINALIZE_WORKER", THREAD_FINALIZES},
        {"J9Consts.J9_PUBLIC_FLAGS_VM_ACCESS", THREAD_HAS_VM_ACCESS},
        {"J9ConstantPool.J9_CP_BITS_PER_DESCRIPTION", 8},
        {"J9ConstantPool.J9CPTYPE_CONSTANT_DYNAMIC", CONSTANT_DYNAMIC},
        {"J9FieldFlags.J9FieldFlagObject", FIELD_IS_REFERENCE},
        {"J9Consts.J9_REQUIRED_CLASS_ALIGNMENT", HEADER_FLAGS + 1},
        {"J9Consts.J9_GC_MINIMUM_OBJECT_SIZE", SMALLEST_OBJECT},
        {"J9Object.OBJECT_HEADER_HAS_BEEN_MOVED_IN_CLASS", HEADER_HAS_MOVED},
        {"J9StackWalkConstants.J9_STACK_FLAGS_JIT_TRANSITION_TO_INTERPRETER_MASK", FROM_COMPILED},
        {"J9StackWalkConstants.J9SW_JIT_RETURN_TABLE_SIZE", I2J_RETURNS},
        {"J9SFStackFrame.J9SF_FRAME_TYPE_JIT_RESOLVE", PC_RESOLVE},
        {"J9SFStackFrame.J9SF_FRAME_TYPE_JNI_NATIVE_METHOD", PC_JNI},
},
  PLACES_ASSUMED[] = {
      {"J9ROMMethod", sizeof(struct rom_method)},
      {"J9ROMMethod.modifiers", offsetof(struct rom_method, modifiers)},
      {"J9ROMMethod.argCount", offsetof(struct rom_method, arguments)},
      {"J9ROMMethod.tempCount", offsetof(struct rom_method, temporaries)},
      {"J9I2JState.pc", offsetof(struct i2j_state, pc)},
      {"J9I2JState.a0", offsetof(struct i2j_state, argument)},
      {"J9SFSpecialFrame", LINK_WORDS * sizeof(uint64_t)},
      {"J9SFMethodFrame", (LINK_WORDS + 1) * sizeof(uint64_t)},
      {"J9SFJITResolveFrame", (LINK_WORDS + 1) * sizeof(uint64_t)},
      {"J9MethodDebugInfo", sizeof(struct debug_header)},
};

static void check_assumptions(struct ddr *ddr)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CONSTANTS); i++)
        ddr_expect(ddr, ddr_constant(ddr, CONSTANTS[i].name) == CONSTANTS[i].value, CONSTANTS[i].name);
    for (size_t i = 0; i < G_N_ELEMENTS(PLACES_ASSUMED); i++)
        ddr_expect(ddr, ddr_offset(ddr, PLACES_ASSUMED[i].name) == PLACES_ASSUMED[i].value,
                   PLACES_ASSUMED[i].name);
}

#define READ_SHARED(member, name) jvm->layout.at.member = ddr_offset(jvm->ddr, name);
#define READ_OWN(member, name) jvm->at.member = ddr_offset(jvm->ddr, name);
#define READ_OPTIONAL(member, name) jvm->at.member = ddr_has(jvm->ddr, name) ? ddr_offset(jvm->ddr, name) : 0;

static void read_offsets(struct j9 *jvm)
{
    OFFSETS(READ_SHARED)
    READER_OFFSETS(READ_OWN)
    OPTIONAL_OFFSETS(READ_OPTIONAL)
    ddr_expect(jvm->ddr, jvm->at.class_bytes <= CLASS_BYTES_LIMIT, "the size of a class");
}

static uint64_t of_vm(const struct j9 *jvm, const char *name)
{
    return j9_member(jvm, jvm->layout.vm, name, WORD);
}

static uint64_t of_gc(const struct j9 *jvm, const char *name, size_t size)
{
    return j9_member(jvm, jvm->layout.gc.extensions, name, size);
}

/* Each pointer is far into its structure, and leads back. */
static void check_against_process(struct j9 *jvm)
{
    const struct offsets *at = &jvm->layout.at;
    uint64_t thread = jvm_word(jvm, jvm->layout.vm + at->vm_main_thread);
    g_autofree char *name = j9_class_name(jvm, jvm->byte_array);

    ddr_expect(jvm->ddr,
               jvm_word(jvm, thread + at->thread_vm) == jvm->layout.vm &&
                   jvm_word(jvm, jvm_word(jvm, thread + at->thread_omr) + at->omr_thread_owner) == thread,
               "the layout of a thread");
    ddr_expect(jvm->ddr,
               jvm_word(jvm, jvm->byte_array) == CLASS_EYECATCHER && g_strcmp0(name, "byte[]") == 0 &&
                   jvm_word(jvm, jvm->byte_array + at->class_stride) == 1,
               "the layout of a class");
    ddr_expect(jvm->ddr, of_gc(jvm, "MM_GCExtensionsBase._omrVM", WORD) == of_vm(jvm, "J9JavaVM.omrVM"),
               "the layout of the collector");
}

static void read_version(struct j9 *jvm)
{
    g_autoptr(GRegex) regex = g_regex_new("(?<=\\(build )[-+._0-9A-Za-z]{1,60}", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char text[VERSION_BYTES];

    if (process_read_string(jvm->process,
                            j9_member(jvm, of_vm(jvm, "J9JavaVM.j9ras"), "J9RAS.serviceLevel", WORD), text,
                            sizeof(text)) &&
        g_regex_match(regex, text, 0, &match))
        jvm->version = g_match_info_fetch(match, 0);
    else
        jvm->version = g_strdup_printf("%u", (uint8_t)(of_vm(jvm, "J9JavaVM.j2seVersion") >> RELEASE_SHIFT));
}

static void find_code(const struct j9 *jvm, const char *library, __u64 *low, __u64 *high)
{
    g_autoptr(GArray) mappings = mappings_find_code(jvm->process, library, NULL);

    for (guint i = 0; mappings && i < mappings->len; i++) {
        *low = *low ?: g_array_index(mappings, struct mapping, i).start;
        *high = g_array_index(mappings, struct mapping, i).end;
    }
}

static void read_code_places(struct j9 *jvm)
{
    struct code_places *code = &jvm->layout.code;

    code->call_in_return = of_vm(jvm, "J9JavaVM.callInReturnPC");
    find_code(jvm, "libj9vm29.so", &code->interpreter_low, &code->interpreter_high);
    jvm->jit = of_vm(jvm, "J9JavaVM.jitConfig");
    if (!jvm->jit)
        return;
    find_code(jvm, "libj9jit29.so", &code->helpers_low, &code->helpers_high);
    code->tree = j9_member(jvm, jvm->jit, "J9JITConfig.translationArtifacts", WORD);
    jvm_read(jvm, j9_member(jvm, jvm->jit, "J9JITConfig.i2jReturnTable", WORD), code->i2j_returns,
             sizeof(code->i2j_returns));
    ddr_expect(jvm->ddr, is_in_helper(jvm, code->i2j_returns[0]), "the layout of the compiler");
}

static void read_object_shape(struct j9 *jvm)
{
    struct object_shape *shape = &jvm->layout.objects;
    uint64_t omr = of_vm(jvm, "J9JavaVM.omrVM"),
             memory = of_gc(jvm, "MM_GCExtensionsBase.heap", WORD) +
                      ddr_offset(jvm->ddr, "MM_HeapVirtualMemory._vmemHandle");
    bool is_narrow = of_vm(jvm, "J9JavaVM.extendedRuntimeFlags2") &
                     ddr_constant(jvm->ddr, "J9Consts.J9_EXTENDED_RUNTIME2_COMPRESS_OBJECT_REFERENCES");

    *shape = (struct object_shape){
        is_narrow ? sizeof(uint32_t) : WORD,
        is_narrow ? of_vm(jvm, "J9JavaVM.compressedPointersShift") : 0,
        j9_member(jvm, omr, "OMR_VM._objectAlignmentInBytes", WORD),
        of_vm(jvm, "J9JavaVM.contiguousIndexableHeaderSize"),
        of_vm(jvm, "J9JavaVM.discontiguousIndexableHeaderSize"),
        0,
    };
    if (of_vm(jvm, "J9JavaVM.isIndexableDataAddrPresent"))
        shape->array_data = shape->array_header - WORD;
    jvm->leaf_bytes = of_vm(jvm, "J9JavaVM.arrayletLeafSize");
    jvm->heap_low = j9_member(jvm, memory, "MM_MemoryHandle._memoryBase", WORD);
    jvm->heap_high = j9_member(jvm, memory, "MM_MemoryHandle._memoryTop", WORD);
    jvm->heap_max_bytes = of_gc(jvm, "MM_GCExtensionsBase.memoryMax", WORD);
    ddr_expect(jvm->ddr,
               shape->reference_shift <= 4 && (shape->alignment == WORD || shape->alignment == 2 * WORD) &&
                   shape->array_header - WORD <= 2 * WORD && shape->split_array_header - WORD <= 2 * WORD &&
                   jvm->heap_low && jvm->heap_low < jvm->heap_high && jvm->leaf_bytes >= WORD,
               "the layout of the heap");
}

static uint64_t count_in(struct j9 *jvm, const char *statistics, const char *count)
{
    return jvm->layout.gc.extensions + ddr_offset(jvm->ddr, statistics) + ddr_offset(jvm->ddr, count);
}

static void read_policy(struct j9 *jvm)
{
    static const char *const NAMES[] = {"OpenJ9",        "OpenJ9 optthruput", "OpenJ9 optavgpause",
                                        "OpenJ9 gencon", "OpenJ9 balanced",   "OpenJ9 metronome",
                                        "OpenJ9 nogc"};
    uint64_t number = j9_member(jvm, of_vm(jvm, "J9JavaVM.omrVM"), "OMR_VM.gcPolicy", WORD);
    struct collector_places *gc = &jvm->layout.gc;
    struct policy *policy = &jvm->policy;

    ddr_expect(jvm->ddr, number >= POLICY_THROUGHPUT && number <= POLICY_NONE, "its policy of collection");
    *policy = (struct policy){NAMES[number <= POLICY_NONE ? number : 0],
                              number != POLICY_BALANCED && number != POLICY_METRONOME,
                              .is_generational = number == POLICY_GENCON};
    gc->global_collector = of_gc(jvm, "MM_GCExtensionsBase._globalCollector", WORD);
    gc->global_collections = count_in(jvm, "MM_GCExtensionsBase.globalGCStats", "MM_GlobalGCStats.gcCount");
    gc->latest_marking = count_in(jvm, "MM_GCExtensionsBase.globalGCStats", "MM_GlobalGCStats.markStats") +
                         ddr_offset(jvm->ddr, "MM_MarkStats._startTime");
    jvm->unloaded_classes =
        count_in(jvm, "MM_GCExtensionsBase.globalGCStats", "MM_GlobalGCStats.classUnloadStats") +
        ddr_offset(jvm->ddr, "MM_ClassUnloadStats._classesUnloadedCountCumulative");
    policy->global_stamp = number == POLICY_BALANCED ? count_in(jvm, "MM_GCExtensionsBase.globalVLHGCStats",
                                                                "MM_GlobalVLHGCStats.gcCount")
                           : number == POLICY_METRONOME ? gc->global_collections
                                                        : gc->latest_marking;
    if (!policy->is_generational)
        return;
    gc->scavenger = of_gc(jvm, "MM_GCExtensionsBase.scavenger", WORD);
    gc->scavenges = count_in(jvm, "MM_GCExtensionsBase.scavengerStats", "MM_ScavengerStats._gcCount");
    if (!of_gc(jvm, "MM_GCExtensionsBase.concurrentScavenger", sizeof(bool)))
        return;
    policy->name = "OpenJ9 gencon with concurrent scavenges";
    policy->scavenger_phase = gc->scavenger + ddr_offset(jvm->ddr, "MM_Scavenger._concurrentPhase");
}

static void read_marks(struct j9 *jvm)
{
    struct collector_places *gc = &jvm->layout.gc;
    uint64_t scheme = j9_member(jvm, gc->global_collector, "MM_ParallelGlobalGC._markingScheme", WORD);
    uint64_t map = j9_member(jvm, scheme, "MM_MarkingScheme._markMap", WORD);

    gc->marks = j9_member(jvm, map, "MM_HeapMap._heapMapBits", WORD);
    gc->marks_start = j9_member(jvm, map, "MM_HeapMap._heapMapBaseDelta", WORD);
    gc->last_compaction =
        count_in(jvm, "MM_GCExtensionsBase.globalGCStats", "MM_GlobalGCStats.compactStats") +
        ddr_offset(jvm->ddr, "MM_CompactStats._lastHeapCompaction");
    ddr_expect(jvm->ddr,
               gc->marks && gc->marks_start == jvm->heap_low &&
                   j9_member(jvm, map, "MM_HeapMap._heapMapBitShift", WORD) == 3,
               "the bitmap of marks");
}

/* What is missing here costs only its feature. */
static void read_for_probes(struct j9 *jvm)
{
    COLLECTOR_OFFSETS(READ_SHARED)
    if (jvm->policy.is_standard)
        read_marks(jvm);
    jvm->unfollowed_for = ddr_take_missing(jvm->ddr);
    SAMPLING_OFFSETS(READ_SHARED)
    jvm->unsampled_for = ddr_take_missing(jvm->ddr);
    if (jvm->unsampled_for)
        jvm->layout.at.environment_allocator = 0;
}

static void read_fields(struct j9 *jvm)
{
    g_autoptr(GHashTable) known = known_read(jvm);
    struct name_fields *names = &jvm->layout.fields;

    *names = (struct name_fields){
        known_value(known, "java/lang/Thread.name"),
        known_value(known, "java/lang/Thread.holder"),
        known_value(known, "java/lang/Thread$FieldHolder.group")
            ?: known_value(known, "java/lang/Thread.group"),
        j9_reference_field(jvm, known_value(known, "java/lang/ThreadGroup"), "name"),
        known_value(known, "java/lang/String.value"),
        known_value(known, "java/lang/String.coder"),
    };
    if (!names->string_value || !names->string_coder)
        names->thread_name = 0;
    jvm->fields = (struct native_fields){
        known_value(known, "java/lang/Class.vmRef"),
        known_value(known, "java/lang/ClassLoader.vmRef"),
        known_value(known, "java/lang/VirtualThread.cont"),
        known_value(known, "jdk/internal/vm/Continuation.vmRef"),
    };
    ddr_expect(jvm->ddr, jvm->fields.class_pointer && jvm->fields.loader_pointer, "the fields of a class");
}

bool j9_read_layout(struct j9 *jvm, GError **error)
{
    read_offsets(jvm);
    check_assumptions(jvm->ddr);
    jvm->layout.gc.extensions = of_vm(jvm, "J9JavaVM.gcExtensions");
    jvm->byte_array = of_vm(jvm, "J9JavaVM.byteArrayClass");
    if (!j9_check(jvm, error))
        return false;
    check_against_process(jvm);
    read_version(jvm);
    read_code_places(jvm);
    read_object_shape(jvm);
    read_policy(jvm);
    read_fields(jvm);
    if (!j9_check(jvm, error))
        return false;
    read_for_probes(jvm);
    return true;
}
