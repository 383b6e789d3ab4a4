#include "hotspot/layout.h"

#include "hotspot/oop_maps.h"
#include "hotspot/thread_layout.h"

#define DEOPT_HANDLER                                                                                        \
    "CompiledMethod::_deopt_handler_begin|nmethod::_deopt_handler_entry_offset|nmethod::_deopt_handler_"     \
    "offset|nmethod::_deoptimize_offset"
#define DEOPT_HANDLER_OF_HANDLES                                                                             \
    "CompiledMethod::_deopt_mh_handler_begin|nmethod::_deopt_mh_handler_offset|nmethod::_deoptimize_mh_"     \
    "offset"

/* What only the release number tells. */
enum {
    RELEASE_WITH_MIRROR_IN_FRAMES = 9,
    RELEASE_WITH_ZERO_FREE_VARINTS = 20,
    CONST_METHOD_IS_HIDDEN = 1 << 12, /* ConstMethodFlags::_misc_is_hidden, which is not exported */
    SHIFT_LIMIT = 16,
};

static void read_code_heap(struct jvm *jvm, uint64_t heap, struct code_heap *into)
{
    struct vmstructs *vm = jvm->vm;
    uint64_t memory = heap + vm_offset(vm, "CodeHeap::_memory");

    into->low = jvm_word(jvm, memory + vm_offset(vm, "VirtualSpace::_low"));
    into->high = jvm_word(jvm, memory + vm_offset(vm, "VirtualSpace::_high_boundary"));
    into->segment_map =
        jvm_word(jvm, heap + vm_offset(vm, "CodeHeap::_segmap") + vm_offset(vm, "VirtualSpace::_low"));
    into->segment_shift =
        jvm_uint(jvm, heap + vm_offset(vm, "CodeHeap::_log2_segment_size"), sizeof(int32_t));
    vm_expect(vm, into->low < into->high && into->segment_shift < SHIFT_LIMIT, "the code cache");
}

static void read_code_heaps(struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;
    uint64_t list, heaps, count;

    if (vm_has(vm, "CodeCache::_heap")) {
        read_code_heap(jvm, vm_static(vm, "CodeCache::_heap", WORD), &jvm->code.heaps[0]);
        return;
    }
    list = vm_static(vm, "CodeCache::_heaps", WORD);
    count = jvm_uint(jvm, list + vm_offset(vm, "GrowableArrayBase::_len|GenericGrowableArray::_len"), 4);
    heaps = jvm_word(jvm, list + vm_offset(vm, "GrowableArray<int>::_data"));
    if (!vm_expect(vm, count && count <= CODE_HEAP_LIMIT, "the code heaps"))
        return;
    for (uint64_t i = 0; i < count; i++)
        read_code_heap(jvm, jvm_word(jvm, heaps + i * WORD), &jvm->code.heaps[i]);
}

static void read_frame_layout(struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;
    struct code_layout *code = &jvm->code;
    uint64_t interpreter = vm_static(vm, "AbstractInterpreter::_code", WORD);

    code->interpreter_low = jvm_word(jvm, interpreter + vm_offset(vm, "StubQueue::_stub_buffer"));
    code->interpreter_high =
        code->interpreter_low + jvm_uint(jvm, interpreter + vm_offset(vm, "StubQueue::_buffer_limit"), 4);
    code->call_stub_return = vm_static(vm, "StubRoutines::_call_stub_return_address", WORD);
    code->frames_hold_mirror = jvm->release >= RELEASE_WITH_MIRROR_IN_FRAMES;
    code->thread_anchor = vm_offset(vm, "JavaThread::_anchor");
    code->call_wrapper_anchor = vm_offset(vm, "JavaCallWrapper::_anchor");
    vm_expect(vm,
              vm_offset(vm, "JavaFrameAnchor::_last_Java_sp") == offsetof(struct frame_cursor, sp) &&
                  vm_offset(vm, "JavaFrameAnchor::_last_Java_pc") == offsetof(struct frame_cursor, pc) &&
                  vm_offset(vm, "JavaFrameAnchor::_last_Java_fp") == offsetof(struct frame_cursor, fp),
              "the frame anchor");
    code->heap_block_bytes = vm_offset(vm, "HeapBlock");
    code->blob_frame_words = vm_offset(vm, "CodeBlob::_frame_size");
    code->blob_header_size = vm_offset(vm, "CodeBlob::_header_size");
    code->blob_name = vm_offset(vm, "CodeBlob::_name");
    code->nmethod_bytes = vm_offset(vm, "nmethod");
    code->nmethod_compile_id = vm_offset(vm, "nmethod::_compile_id");
    code->nmethod_original_pc = vm_offset(vm, "nmethod::_orig_pc_offset");
    code->deopt_handlers_are_offsets = !vm_has(vm, "CompiledMethod::_deopt_handler_begin");
    code->nmethod_deopt_handlers[0] = vm_offset(vm, DEOPT_HANDLER);
    code->nmethod_deopt_handlers[1] = vm_offset(vm, DEOPT_HANDLER_OF_HANDLES "|" DEOPT_HANDLER);
}

static struct nmethod_part part(struct vmstructs *vm, const char *base, const char *offset)
{
    return (struct nmethod_part){
        .base = base ? vm_offset(vm, base) : 0,
        .offset = offset ? vm_offset(vm, offset) : 0,
        .has_base = base,
        .has_offset = offset,
    };
}

static struct nmethod_part read_metadata_part(struct vmstructs *vm, bool has_debug_data_apart)
{
    if (vm_has(vm, "CodeBlob::_mutable_data"))
        return part(vm, "CodeBlob::_mutable_data", "CodeBlob::_relocation_size");
    if (!has_debug_data_apart)
        return part(vm, NULL, "nmethod::_metadata_offset");
    return (struct nmethod_part){.offset = vm_offset(vm, "CodeBlob::_data_offset"),
                                 .short_offset = vm_offset(vm, "nmethod::_metadata_offset"),
                                 .has_offset = true,
                                 .has_short_offset = true};
}

static void read_nmethod_layout(struct vmstructs *vm, struct nmethod_layout *nmethod)
{
    const char *debug_data = vm_has(vm, "nmethod::_immutable_data") ? "nmethod::_immutable_data" : NULL;

    nmethod->method = vm_offset(vm, "nmethod::_method|CompiledMethod::_method");
    nmethod->state = vm_offset(vm, "nmethod::_state");
    nmethod->code = vm_has(vm, "CodeBlob::_code_begin") ? part(vm, "CodeBlob::_code_begin", NULL)
                                                        : part(vm, NULL, "CodeBlob::_code_offset");
    nmethod->pcs = part(vm, debug_data, "nmethod::_scopes_pcs_offset");
    nmethod->pcs_end =
        part(vm, debug_data, debug_data ? "nmethod::_scopes_data_offset" : "nmethod::_dependencies_offset");
    nmethod->scopes = vm_has(vm, "CompiledMethod::_scopes_data_begin")
                          ? part(vm, "CompiledMethod::_scopes_data_begin", NULL)
                          : part(vm, debug_data, "nmethod::_scopes_data_offset");
    nmethod->metadata = read_metadata_part(vm, debug_data);
    if (vm_flag(vm, "UseJVMCICompiler", sizeof(bool)))
        nmethod->graal_tier = vm_offset(vm, "nmethod::_comp_level");
}

static void read_method_layout(struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;
    struct code_layout *code = &jvm->code;
    struct metadata_layout *metadata = &jvm->metadata;

    code->method_const = vm_offset(vm, "Method::_constMethod");
    code->const_method_bytes = vm_offset(vm, "ConstMethod");
    code->const_method_pool = vm_offset(vm, "ConstMethod::_constants");
    code->const_method_code_size = vm_offset(vm, "ConstMethod::_code_size");
    code->const_method_name_index = vm_offset(vm, "ConstMethod::_name_index");
    metadata->const_method_signature_index = vm_offset(vm, "ConstMethod::_signature_index");
    metadata->const_method_locals = vm_offset(vm, "ConstMethod::_max_locals");
    metadata->const_method_parameters = vm_offset(vm, "ConstMethod::_size_of_parameters");
    metadata->method_access_flags = vm_offset(vm, "Method::_access_flags");
    code->const_method_size_words = vm_offset(vm, "ConstMethod::_constMethod_size");
    metadata->const_method_flags = vm_offset(vm, "ConstMethod::_flags|ConstMethod::_flags._flags");
    metadata->varint_excluded = jvm->release >= RELEASE_WITH_ZERO_FREE_VARINTS;
    metadata->hidden_in_const_method = vm_has(vm, "ConstMethod::_flags._flags");
    if (metadata->hidden_in_const_method) {
        metadata->hidden_flags = metadata->const_method_flags;
        metadata->hidden_bit = CONST_METHOD_IS_HIDDEN;
    } else if (vm_has(vm, "Method::_hidden")) {
        metadata->hidden_flags = vm_offset(vm, "Method::_flags");
        metadata->hidden_bit = vm_offset(vm, "Method::_hidden");
    }
}

static void read_class_layout(struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;
    struct code_layout *code = &jvm->code;
    struct metadata_layout *metadata = &jvm->metadata;

    code->pool_bytes = vm_offset(vm, "ConstantPool");
    code->pool_holder = vm_offset(vm, "ConstantPool::_pool_holder");
    code->klass_name = vm_offset(vm, "Klass::_name");
    code->klass_layout_helper = vm_offset(vm, "Klass::_layout_helper");
    code->symbol_length = vm_offset(vm, "Symbol::_length");
    code->symbol_body = vm_offset(vm, "Symbol::_body");
    code->symbol_random_hash = vm_has(vm, "Symbol::_identity_hash")
                                   ? vm_offset(vm, "Symbol::_identity_hash")
                                   : vm_offset(vm, "Symbol::_hash_and_refcount") + sizeof(uint16_t);
    code->klass_super = vm_offset(vm, "Klass::_super");
    metadata->klass_mirror = vm_offset(vm, "Klass::_java_mirror");
    metadata->mirror_is_handle = vm_is_handle(vm, "Klass::_java_mirror");
    metadata->klass_methods = vm_offset(vm, "InstanceKlass::_methods");
    metadata->klass_pool = vm_offset(vm, "InstanceKlass::_constants");
    metadata->fields_are_stream = vm_has(vm, "InstanceKlass::_fieldinfo_stream");
    metadata->klass_fields = vm_offset(vm, "InstanceKlass::_fieldinfo_stream|InstanceKlass::_fields");
    if (!metadata->fields_are_stream)
        metadata->klass_field_count = vm_offset(vm, "InstanceKlass::_java_fields_count");
    metadata->source_file_in_pool = vm_has(vm, "ConstantPool::_source_file_name_index");
    metadata->source_file_index =
        vm_offset(vm, "ConstantPool::_source_file_name_index|InstanceKlass::_source_file_name_index");
}

static void read_object_layout(struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;
    struct object_layout *objects = &jvm->objects;
    uint64_t alignment = vm_flag(vm, "ObjectAlignmentInBytes", sizeof(int32_t));

    objects->narrow_references = vm_flag(vm, "UseCompressedOops", sizeof(bool));
    objects->reference_base = vm_static(
        vm, "CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base", WORD);
    objects->reference_shift = vm_static(
        vm, "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift", 4);
    objects->klass_base =
        vm_static(vm,
                  "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|"
                  "Universe::_narrow_klass._base",
                  WORD);
    objects->klass_shift =
        vm_static(vm,
                  "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|"
                  "Universe::_narrow_klass._shift",
                  4);
    /* An array's length follows its header. */
    if (vm_flag(vm, "UseCompactObjectHeaders", sizeof(bool))) {
        objects->klass_encoding = KLASS_IN_MARK;
        objects->mark_klass_shift = vm_offset(vm, "markWord::klass_shift");
        objects->array_length = WORD;
    } else if (!vm_has(vm, "-UseCompressedClassPointers") ||
               vm_flag(vm, "UseCompressedClassPointers", sizeof(bool))) {
        objects->klass_encoding = KLASS_NARROW;
        objects->array_length = WORD + sizeof(uint32_t);
    } else {
        objects->klass_encoding = KLASS_WIDE;
        objects->array_length = 2 * WORD;
        objects->klass_shift = 0;
    }
    objects->alignment_shift = g_bit_storage(alignment) - 1;
    if (!objects->narrow_references)
        objects->reference_shift = 0;
    vm_expect(vm,
              alignment >= WORD && objects->alignment_shift < SHIFT_LIMIT &&
                  objects->klass_shift < SHIFT_LIMIT && objects->reference_shift < SHIFT_LIMIT &&
                  objects->mark_klass_shift < 64,
              "the encoding of references");
}

void layout_read_finalizer_flag(struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;
    bool is_access_flag = vm_has(vm, "JVM_ACC_HAS_FINALIZER");

    if (!is_access_flag)
        vmstructs_add_compiler_tables(vm);
    jvm->code.klass_finalizer_flags =
        vm_offset(vm, is_access_flag ? "Klass::_access_flags" : "Klass::_misc_flags._flags");
    jvm->code.klass_has_finalizer_bit =
        vm_constant(vm, "JVM_ACC_HAS_FINALIZER|KlassFlags::_misc_has_finalizer");
}

bool layout_read(struct jvm *jvm, GError **error)
{
    jvm->heap = vm_static(jvm->vm, "Universe::_collectedHeap", WORD);
    read_code_heaps(jvm);
    read_frame_layout(jvm);
    read_nmethod_layout(jvm->vm, &jvm->nmethod);
    read_method_layout(jvm);
    read_class_layout(jvm);
    read_object_layout(jvm);
    if (!vm_check(jvm->vm, error))
        return false;
    oop_maps_read_layout(jvm->vm, &jvm->oop_maps);
    thread_layout_read(jvm);
    return vm_check(jvm->vm, error);
}
