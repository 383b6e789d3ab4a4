"""A heap dump of a few kilobytes with every kind of record, root and holder. A real one is too slow to fuzz."""
import itertools
import struct

FIRST_ITEM, ITEMS = 0x8000, 12  # where fuzz_hprof.c looks for its tracked objects
OBJECT, CHAR, BYTE = 2, 5, 8
APP_LOADER = 8


class Builder:
    def __init__(self, tracked):
        self.tracked = tracked
        self.records, self.heap = b"", b""
        self.ids, self.item_numbers = itertools.count(0x1000, 8), itertools.count()
        self.item_class = self.add_class("a/Item")

    def record(self, tag, body):
        self.records += struct.pack(">BII", tag, 0, len(body)) + body

    def symbol(self, text):
        self.record(0x01, struct.pack(">Q", symbol := next(self.ids)) + text.encode())
        return symbol

    def add_class(self, name, fields="", superclass=0, **statics):
        self.record(0x02, struct.pack(">IQIQ", klass := next(self.ids), klass, 0, self.symbol(name)))
        loader = APP_LOADER if name.startswith("a/") else 0
        self.heap += struct.pack(">BQIQQ32xIHH", 0x20, klass, 0, superclass, loader, 0, 0, len(statics))
        self.heap += b"".join(struct.pack(">QBQ", self.symbol(field), OBJECT, held) for field, held in statics.items())
        self.heap += struct.pack(">H", len(fields.split()))
        self.heap += b"".join(struct.pack(">QB", self.symbol(field), BYTE if field == "coder" else OBJECT)
                              for field in fields.split())
        return klass

    def add_object(self, klass, *references, rest=b"", at=None):
        values = struct.pack(f">{len(references)}Q", *references) + rest
        self.heap += struct.pack(">BQIQI", 0x21, at := at or next(self.ids), 0, klass, len(values)) + values
        return at

    def item(self):
        number = next(self.item_numbers)
        return self.add_object(self.item_class, at=FIRST_ITEM + 8 * number if number in self.tracked else None)

    def array(self, klass, *elements):
        self.heap += struct.pack(f">BQIIQ{len(elements)}Q", 0x22, at := next(self.ids), 0, len(elements), klass,
                                 *elements)
        return at

    def string(self, klass, kind, encoded):
        length = len(encoded) // (2 if kind == CHAR else 1)
        self.heap += struct.pack(">BQIIB", 0x23, value := next(self.ids), 0, length, kind) + encoded
        return self.add_object(klass, value, rest=b"\0")

    def root(self, kind, held, *numbers):
        self.heap += struct.pack(f">BQ{len(numbers)}I", kind, held, *numbers)

    def frame(self, klass, method):
        name = self.symbol(method)
        self.record(0x04, struct.pack(">4QIi", frame := next(self.ids), name, 0, name, klass, 7))
        return frame

    def finish(self):
        self.record(0x1c, self.heap)
        self.record(0x2c, b"")
        return b"JAVA PROFILE 1.0.2\0" + struct.pack(">IQ", 8, 1_000_000) + self.records


def add_threads(dump):
    string = dump.add_class("java/lang/String", "value coder")
    thread = dump.add_class("java/lang/Thread", "name threadLocals")
    virtual = dump.add_class("java/lang/VirtualThread", "carrierThread cont", thread)
    continuation = dump.add_class("jdk/internal/vm/Continuation", "tail")
    carrier = dump.add_object(thread, dump.string(string, BYTE, b"main"), dump.item())
    dump.add_object(virtual, carrier, 0, dump.string(string, CHAR, "é".encode("utf-16-be")), 0)
    dump.add_object(virtual, 0, dump.add_object(continuation, dump.item()), 0, 0)
    frames = [dump.frame(dump.item_class, "run"), dump.frame(continuation, "enter"), dump.frame(thread, "run")]
    dump.record(0x05, struct.pack(">3I3Q", 1, 1, len(frames), *frames))
    dump.root(8, carrier, 1, 1)
    for kind, *numbers in (3, 1, 0), (3, 1, 2), (2, 1, 2), (1, 0, 0), (7,):
        dump.root(kind, dump.item(), *numbers)


def add_holders(dump):
    node, nodes = dump.add_class("a/Node", "next item"), dump.add_class("[La/Node;")
    inner = dump.array(nodes, dump.add_object(node, dump.add_object(node, 0, dump.item()), dump.item()), 0)
    dump.add_class("a/Shop", held=dump.array(nodes, dump.add_object(node, inner, dump.item())))
    reference = dump.add_class("java/lang/ref/Reference", "referent next")
    finalizer = dump.add_class("java/lang/ref/Finalizer", "next", reference)
    active = dump.add_object(finalizer, 0, dump.item(), 0)
    dump.add_object(finalizer, 0, dump.item(), active)
    dump.root(5, finalizer)


def small_dump(tracked=range(ITEMS)):
    """Only the commonest paths are printed, so tracking a single item brings its own into view."""
    dump = Builder(tracked)
    add_threads(dump)
    add_holders(dump)
    return dump.finish()
