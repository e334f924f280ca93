"""This module writes Outlook messages for the tests, as no kept library does."""

import struct
from datetime import datetime

SUBJECT, BODY, RTF, HTML, MESSAGE_CLASS, SENT = 0x0037, 0x1000, 0x1009, 0x1013, 0x001A, 0x0039
HEADERS, SENDER, CODE_PAGE, INTERNET_CODE_PAGE = 0x007D, 0x0C1A, 0x3FFD, 0x3FDE
DATA, METHOD, FILE_NAME, MEDIA_TYPE = 0x3701, 0x3705, 0x3707, 0x370E
_END, _FREE, _FAT = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD


class Ansi(bytes):
    """These bytes are a string in the message's code page."""


def msg(properties, attachments=()):
    """An attachment is its properties. A pair as its `DATA` is the arguments for a forwarded message."""
    return _compound_file(_storage(properties, attachments, 32))


def _storage(properties, attachments, header_size):
    storage, table = {}, bytes(header_size)
    for tag, value in properties.items():
        if isinstance(value, tuple):
            kind, number = 0x0D, 0
            storage[f"__substg1.0_{tag:04X}000D"] = _storage(*value, 24)
        elif isinstance(value, int):
            kind, number = 3, value
        elif isinstance(value, datetime):
            kind, number = 0x40, (int(value.timestamp()) + 11_644_473_600) * 10**7
        else:
            kind = 0x1F if isinstance(value, str) else 0x1E if isinstance(value, Ansi) else 0x102
            data = value.encode("utf-16-le") if isinstance(value, str) else value
            storage[f"__substg1.0_{tag:04X}{kind:04X}"], number = data, len(data)
        table += struct.pack("<HHIQ", kind, tag, 6, number)
    for index, attachment in enumerate(attachments):
        storage[f"__attach_version1.0_#{index:08X}"] = _storage({METHOD: 1} | attachment, (), 8)
    return storage | {"__properties_version1.0": table}


class _Chains:
    def __init__(self, size):
        self.size, self.data, self.table = size, b"", []

    def add(self, data):
        start, count = len(self.table), -(-len(data) // self.size)
        self.data += data.ljust(count * self.size, b"\0")
        self.table += [*range(start + 1, start + count), _END][:count]
        return start if count else _END

    def packed_table(self):
        return struct.pack(f"<{len(self.table)}I", *self.table) + b"\xff" * (-len(self.table) % 128 * 4)


def _compound_file(root):
    sectors, small, entries = _Chains(512), _Chains(64), []

    def add(name, content):
        entry = {"name": name, "kind": 1, "right": _FREE, "child": _FREE, "start": 0, "size": 0}
        entries.append(entry)
        if isinstance(content, dict):
            last, link = entry, "child"
            for key in sorted(content, key=lambda each: (len(each), each.upper())):
                last[link] = len(entries)
                last, link = add(key, content[key]), "right"
        else:
            start = (small if len(content) < 4096 else sectors).add(content)
            entry |= {"kind": 2, "start": start, "size": len(content)}
        return entry

    add("Root Entry", root).update(kind=5, start=sectors.add(small.data), size=len(small.data))
    small_table = sectors.add(small.packed_table())
    directory = sectors.add(b"".join(_directory_entry(**each) for each in entries))
    first, count = len(sectors.table), len(sectors.table) // 127 + 1
    sectors.table += [_FAT] * count
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    small_count = len(small.packed_table()) // 512
    header += struct.pack("<8I", count, directory, 0, 4096, small_table, small_count, _END, 0)
    header += struct.pack(f"<{count}I", *range(first, first + count))
    return header.ljust(512, b"\xff") + sectors.data + sectors.packed_table()


def _directory_entry(name, kind, right, child, start, size):
    spelt = name.encode("utf-16-le")
    return struct.pack("<64sHBB3I36xIQ", spelt, len(spelt) + 2, kind, 1, _FREE, right, child, start, size)
