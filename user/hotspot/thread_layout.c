#include "hotspot/thread_layout.h"

#include "hotspot/classes.h"

static void read_java_thread(struct vmstructs *vm, struct thread_layout *threads)
{
    threads->java_object = vm_offset(vm, "JavaThread::_threadObj");
    threads->mounted_object = vm_offset(vm, "JavaThread::_vthread|JavaThread::_threadObj");
    threads->java_object_is_handle = vm_is_handle(vm, "JavaThread::_threadObj");
    threads->state = vm_offset(vm, "JavaThread::_thread_state");
    threads->state_in_native = vm_constant(vm, "_thread_in_native");
    threads->os_thread = vm_offset(vm, "JavaThread::_osthread|Thread::_osthread");
    threads->os_thread_id = vm_offset(vm, "OSThread::_thread_id");
    threads->stack_base = vm_offset(vm, "JavaThread::_stack_base");
    threads->stack_size = vm_offset(vm, "JavaThread::_stack_size");
    if (vm_has(vm, "Threads::_thread_list")) {
        threads->list = vm_static_address(vm, "Threads::_thread_list");
        threads->next = vm_offset(vm, "JavaThread::_next");
    } else {
        threads->list = vm_static_address(vm, "ThreadsSMRSupport::_java_thread_list");
        threads->list_length = vm_offset(vm, "ThreadsList::_length");
        threads->list_threads = vm_offset(vm, "ThreadsList::_threads");
    }
}

static void read_buffer(struct vmstructs *vm, struct thread_layout *threads)
{
    uint32_t buffer = vm_offset(vm, "Thread::_tlab");

    threads->allocated_bytes = vm_offset(vm, "Thread::_allocated_bytes");
    threads->buffer_start = buffer + vm_offset(vm, "ThreadLocalAllocBuffer::_start");
    threads->buffer_top = buffer + vm_offset(vm, "ThreadLocalAllocBuffer::_top");
    if (vm_forgive(vm))
        threads->allocated_bytes = threads->buffer_start = threads->buffer_top = 0;
}

static void read_names(struct jvm *jvm, struct thread_layout *threads)
{
    uint64_t thread = class_find_core(jvm, "java/lang/Thread"),
             string = class_find_core(jvm, "java/lang/String");

    threads->name = class_require_field(jvm, thread, "name");
    threads->holder = class_field(jvm, thread, "holder");
    threads->group = class_require_field(
        jvm, threads->holder ? class_find_core(jvm, "java/lang/Thread$FieldHolder") : thread, "group");
    threads->group_name = class_require_field(jvm, class_find_core(jvm, "java/lang/ThreadGroup"), "name");
    threads->string_value = class_require_field(jvm, string, "value");
    threads->string_coder = class_field(jvm, string, "coder");
    if (vm_forgive(jvm->vm))
        threads->name = 0;
}

static uint64_t read_return_barrier(struct jvm *jvm)
{
    const char *exported = "StubRoutines::_cont_returnBarrier";

    return jvm_word(jvm, vm_has(jvm->vm, exported)
                             ? vm_static_address(jvm->vm, exported)
                             : library_address(jvm->libjvm, "_ZN12StubRoutines19_cont_returnBarrierE"));
}

static void read_continuations(struct jvm *jvm, struct continuation_layout *layout)
{
    uint64_t chunk = jvm->threads.holder ? class_find_core(jvm, "jdk/internal/vm/StackChunk") : 0;
    uint32_t bottom = chunk ? class_field(jvm, chunk, "bottom") : 0;

    if (chunk)
        *layout = (struct continuation_layout){
            .return_barrier = read_return_barrier(jvm),
            .continuation = class_require_field(jvm, class_find_core(jvm, "java/lang/Thread"), "cont"),
            .tail = class_require_field(jvm, class_find_core(jvm, "jdk/internal/vm/Continuation"), "tail"),
            .chunk_bytes =
                jvm_uint(jvm, chunk + jvm->code.klass_layout_helper, sizeof(int32_t)) / WORD * WORD,
            .chunk_parent = class_require_field(jvm, chunk, "parent"),
            .chunk_sp = class_require_field(jvm, chunk, "sp"),
            .chunk_bottom = bottom ?: class_require_field(jvm, chunk, "size"),
            .chunk_arguments = bottom ? 0 : class_require_field(jvm, chunk, "argsize"),
        };
    if (vm_forgive(jvm->vm))
        *layout = (struct continuation_layout){0};
}

void thread_layout_read(struct jvm *jvm)
{
    read_java_thread(jvm->vm, &jvm->threads);
    if (!vm_check(jvm->vm, NULL))
        return;
    read_buffer(jvm->vm, &jvm->threads);
    read_names(jvm, &jvm->threads);
    read_continuations(jvm, &jvm->continuations);
}
