"""Reads the instances in a small heap dump, with no help from jleakbpf."""
import struct
from collections import defaultdict

FORMATS = {2: "Q", 4: "?", 5: "H", 6: "f", 7: "d", 8: "b", 9: "h", 10: "i", 11: "q"}
ROOT_SIZES = {0xFF: 8, 1: 16, 2: 16, 3: 16, 4: 12, 5: 8, 6: 12, 7: 8, 8: 16}
HEADER_SIZE = 31


class Dump:
    def __init__(self, path):
        self._data, self._at = path.read_bytes(), HEADER_SIZE
        self._symbols, self._class_ids, self._classes, self._instances = {}, {}, {}, defaultdict(dict)
        while self._at < len(self._data):
            tag, _, length = self._read("BII")
            end = self._at + length
            if tag == 0x01:
                [symbol] = self._read("Q")
                self._symbols[symbol] = self._data[self._at:end].decode(errors="replace")
            elif tag == 0x02:
                _, class_id, _, name = self._read("IQIQ")
                self._class_ids[self._symbols[name].replace("/", ".")] = class_id
            while tag in (0x0C, 0x1C) and self._at < end:
                self._read_heap_record()
            self._at = end

    def instances(self, class_name):
        """{address: {field: value}}. A field that a subclass hides is left out."""
        fields, class_id = [], self._class_ids[class_name]
        while class_id:
            class_id, own = self._classes[class_id]
            fields += own
        names, layout = [name for name, _ in fields], ">" + "".join(FORMATS[kind] for _, kind in fields)
        return {address: dict(reversed(list(zip(names, struct.unpack_from(layout, self._data, at)))))
                for address, at in self._instances[self._class_ids[class_name]].items()}

    def _read(self, layout):
        values = struct.unpack_from(">" + layout, self._data, self._at)
        self._at += struct.calcsize(">" + layout)
        return values

    def _read_heap_record(self):
        [tag] = self._read("B")
        if tag == 0x20:
            class_id, _, superclass = self._read("QIQ46x")
            for _ in range(*self._read("H")):
                self._read(FORMATS[self._read("QB")[1]])
            fields = [self._read("QB") for _ in range(*self._read("H"))]
            self._classes[class_id] = superclass, [(self._symbols[name], kind) for name, kind in fields]
        elif tag == 0x21:
            address, _, class_id, size = self._read("QIQI")
            self._instances[class_id][address] = self._at
            self._at += size
        elif tag == 0x22:
            _, _, length, _ = self._read("QIIQ")
            self._at += 8 * length
        elif tag == 0x23:
            _, _, length, kind = self._read("QIIB")
            self._at += struct.calcsize(FORMATS[kind]) * length
        else:
            self._at += ROOT_SIZES[tag]
