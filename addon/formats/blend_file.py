"""This module checks that a compressed .blend file was written to its end."""

import os
import struct
from pathlib import Path

# The file ends in Zstandard's seek table: a header, two sizes for each frame, and this footer.
_FOOTER = struct.Struct("<IBI")
_MAGIC = 0x8F92EAB1
_HEADER_BYTES = _ENTRY_BYTES = 8


def is_whole(path: Path) -> bool:
    """Return whether a compressed .blend file was written to its end.

    Blender reports no error when the disk fills during the last part of such a file. A complete
    file ends in Zstandard's seek table, an index of the compressed pieces, and the sizes in that
    table add up to the size of the data before it.
    """
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        if size < _FOOTER.size:
            return False
        file.seek(size - _FOOTER.size)
        count, _, magic = _FOOTER.unpack(file.read())
        table = size - _FOOTER.size - count * _ENTRY_BYTES
        if magic != _MAGIC or table < 0:
            return False
        file.seek(table)
        sizes = struct.iter_unpack("<II", file.read(count * _ENTRY_BYTES))
        return sum(stored for stored, _ in sizes) + _HEADER_BYTES == table
