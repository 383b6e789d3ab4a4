"""Tells from the JIT's output whether a BPF program keeps its locals in memory that a CPU's threads share."""
import ctypes
import os
import struct

from harness.footprint import LIBBPF

ADD_CPU_OFFSET_TO_R9 = bytes.fromhex("654c030c25")  # emit_priv_frame_ptr in arch/x86/net/bpf_jit_comp.c
PROG_TYPE_KPROBE = 2
SLEEPABLE = 1 << 4


def _machine_code(descriptor):
    """With that of its subprograms."""
    head_of_info = struct.Struct("16x I 4x Q")  # bpf_prog_info: jited_prog_len and jited_prog_insns

    def read_into(code):
        info = ctypes.create_string_buffer(head_of_info.pack(len(code), ctypes.addressof(code)), head_of_info.size)
        assert LIBBPF.bpf_obj_get_info_by_fd(descriptor, info, ctypes.byref(ctypes.c_uint32(len(info)))) == 0
        return head_of_info.unpack(info)[0]

    code = ctypes.create_string_buffer(read_into(ctypes.create_string_buffer(0)))
    read_into(code)
    assert any(code.raw), "the kernel shows no machine code"
    return code.raw


def _check_and_close(descriptor):
    assert descriptor >= 0, os.strerror(-descriptor)
    try:
        return ADD_CPU_OFFSET_TO_R9 in _machine_code(descriptor)
    finally:
        os.close(descriptor)


def has_private_stack(program_id):
    return _check_and_close(LIBBPF.bpf_prog_get_fd_by_id(program_id))


def plain_probe_gets_private_stack():
    """Loads a sleepable uprobe program that has a frame of 64 bytes and takes no precaution."""
    instructions = [(0x7a, 10, -64, 0),  # *(u64 *)(r10 - 64) = 0
                    (0xb7, 0, 0, 0),  # r0 = 0
                    (0x95, 0, 0, 0)]  # exit
    code = b"".join(struct.pack("BBhi", *instruction) for instruction in instructions)
    head_of_options = struct.Struct("N 12x I")  # bpf_prog_load_opts: sz and prog_flags
    options = head_of_options.pack(head_of_options.size, SLEEPABLE)
    return _check_and_close(
        LIBBPF.bpf_prog_load(PROG_TYPE_KPROBE, b"control", b"GPL", code, ctypes.c_size_t(len(instructions)), options))
