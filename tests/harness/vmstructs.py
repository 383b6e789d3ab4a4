"""vmstructs.py FOLDER: records the VMStructs of every build, for tests/unit/test_layouts.c.

A line has a name, and then an offset, size or value, or `static`. A field that is an OopHandle says so."""
import ctypes
import gzip
import multiprocessing
import re
import sys
from pathlib import Path

from harness.jdk import BUILDS, find_jdk

# The compilers' types, and the long lists of constants.
UNREAD = re.compile(r"ci[A-Z]|\w+Node\b|vmIntrinsics|vmSymbols|Bytecodes|Deoptimization|VM_Version::CPU|Op_|Runtime1")


def rows(libjvm, table, **columns):
    def exported(suffix):
        return ctypes.c_uint64.in_dll(libjvm, f"gHotSpotVM{table}{suffix}").value

    def cell(row, column, kind):
        value = kind.from_address(row + exported(f"Entry{column}Offset")).value
        return value.decode() if isinstance(value, bytes) else value

    row = exported("s")
    while cell(row, *next(iter(columns.items()))):
        yield [cell(row, *column) for column in columns.items()]
        row += exported("EntryArrayStride")


def lines(libjvm):
    text, number = ctypes.c_char_p, ctypes.c_uint32
    for owner, field, declared, is_static, offset in rows(
            libjvm, "Struct", TypeName=text, FieldName=text, TypeString=text, IsStatic=number, Offset=number):
        yield f"{owner}::{field}\t{'static' if is_static else offset}\t{'handle' * (declared == 'OopHandle')}"
    for name, value in (*rows(libjvm, "Type", TypeName=text, Size=number),
                        *rows(libjvm, "IntConstant", Name=text, Value=number),
                        *rows(libjvm, "LongConstant", Name=text, Value=number)):
        yield f"{name}\t{value}\t"


def record(build):
    kept = [line for line in lines(ctypes.CDLL(find_jdk(build).libjvm)) if not UNREAD.match(line)]
    (Path(sys.argv[1]) / f"{build}.gz").write_bytes(gzip.compress("\n".join(sorted(kept)).encode(), mtime=0))


if __name__ == "__main__":
    with multiprocessing.Pool(maxtasksperchild=1) as pool:  # a process can load only one libjvm
        pool.map(record, BUILDS, chunksize=1)
