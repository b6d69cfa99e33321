"""Writing the display aspect into a finished Matroska file.

FFV1 and ProRes rely on the container for it, and FFmpeg's muxer takes it from a field that PyAV cannot set.
The track header is rewritten at its own length, so nothing else in the file moves.
"""

import io
import zlib
from fractions import Fraction
from typing import BinaryIO

_SEGMENT, _TRACKS, _VIDEO, _CRC, _VOID = b"\x18\x53\x80\x67", b"\x16\x54\xae\x6b", b"\xe0", b"\xbf", b"\xec"
_DISPLAY_WIDTH, _DISPLAY_HEIGHT, _DISPLAY_UNIT, _MAX_ADDITION_ID = b"\x54\xb0", b"\x54\xba", b"\x54\xb2", b"\x55\xee"
_UNIT_IS_RATIO = b"\x03"


def set_display_aspect(file: BinaryIO, aspect: Fraction) -> None:
    """Of the first track, in a file that FFmpeg has just written."""
    file.seek(0)
    name, size = _read_head(file)
    while name != _TRACKS:
        file.seek(0 if name == _SEGMENT else size, io.SEEK_CUR)
        name, size = _read_head(file)
    start = file.tell()
    tracks = io.BytesIO(file.read(size))
    tracks.seek(len(_element(_CRC, bytes(4))))
    entry_name, entry_size = _read_head(tracks)
    entry = _with_aspect(tracks.read(entry_size), aspect)
    others = tracks.read()
    # The room comes from the entry's length, which FFmpeg writes in eight bytes, and from what it reserves.
    spare = size - len(_element(_CRC, bytes(4)) + _element(entry_name, entry, 2) + others)
    if spare < 0:
        raise ValueError("its header has no room for the pixel aspect")
    padding = _element(_VOID, bytes(spare - 2)) if spare > 1 else b""
    body = _element(entry_name, entry + padding, 3 if spare == 1 else 2) + others
    file.seek(start)
    file.write(_element(_CRC, zlib.crc32(body).to_bytes(4, "little")) + body)


def _with_aspect(entry: bytes, aspect: Fraction) -> bytes:
    ratio = aspect.limit_denominator(int(65_535 / max(aspect, Fraction(1))))
    display = (
        _element(_DISPLAY_WIDTH, ratio.numerator.to_bytes(2))
        + _element(_DISPLAY_HEIGHT, ratio.denominator.to_bytes(2))
        + _element(_DISPLAY_UNIT, _UNIT_IS_RATIO)
    )
    rewritten = b""
    for name, data in _children(entry):
        if name == _VIDEO:
            data = b"".join(_element(*child) for child in _children(data) if child[0] != _DISPLAY_UNIT) + display
        if name != _VOID and (name, data) != (_MAX_ADDITION_ID, b"\0"):
            rewritten += _element(name, data)
    return rewritten


def _children(data: bytes) -> list[tuple[bytes, bytes]]:
    reader, children = io.BytesIO(data), []
    while reader.tell() < len(data):
        name, size = _read_head(reader)
        children.append((name, reader.read(size)))
    return children


def _read_head(file: BinaryIO) -> tuple[bytes, int]:
    """An EBML element's name and length."""
    name, size = _read_number(file), _read_number(file)
    return name, int.from_bytes(size) ^ (1 << 7 * len(size))


def _read_number(file: BinaryIO) -> bytes:
    """Its leading zeros say how many more bytes it has."""
    first = file.read(1)
    return first + file.read(8 - first[0].bit_length())


def _element(name: bytes, data: bytes, width: int | None = None) -> bytes:
    width = width or -(-(len(data) + 1).bit_length() // 7)
    return name + (len(data) | 1 << 7 * width).to_bytes(width) + data
