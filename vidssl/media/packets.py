"""A video's segments: runs of encoded frames that each begin with a keyframe, and are joined as they are.

They have no container, so the output's muxer gets exactly what the encoder gave.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from vidssl.media.staging import sync
from vidssl.media.timeline import Timeline

_DATA, _TABLE = "packets", "packets.npy"


class PacketWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.rows: list[tuple[int | None, int, bool]] = []

    def add(self, packets: "list[av.Packet[Any]]") -> None:
        for packet in packets:
            self._file.write(memoryview(packet))
            self.rows.append((packet.pts, packet.size, packet.is_keyframe))


@contextmanager
def writing_packets(folder: Path) -> Iterator[PacketWriter]:
    with (folder / _DATA).open("wb") as file:
        writer = PacketWriter(file)
        yield writer
    np.save(folder / _TABLE, np.array(writer.rows, np.int64))
    sync(folder / _DATA)
    sync(folder / _TABLE)


def joined_packets(segments: Sequence[Path], timeline: Timeline) -> "Iterator[av.Packet[Any]]":
    """In decoding order. Raises ValueError unless they hold each frame of the timeline once.

    Decoding times are worked out anew, since each segment's encoder began its own before the last one's ended.
    """
    tables, times = [np.load(folder / _TABLE) for folder in segments], timeline.times
    stamps = np.concatenate([table[:, 0] for table in tables])
    if not np.array_equal(np.sort(stamps), times[:-1]):
        raise ValueError("its segments do not hold each frame once")
    shown = np.searchsorted(times, stamps)
    delay = int((np.arange(len(shown)) - shown).max())
    place = 0
    for folder, table in zip(segments, tables, strict=True):
        with (folder / _DATA).open("rb") as file:
            for stamp, size, is_keyframe in table.tolist():
                packet: av.Packet[Any] = av.Packet(size)
                packet.update(file.read(size))
                packet.pts, packet.duration = stamp, times[shown[place] + 1] - stamp
                packet.dts = times[place - delay] if place >= delay else times[place] + times[0] - times[delay]
                packet.time_base, packet.is_keyframe = timeline.time_base, bool(is_keyframe)
                place += 1
                yield packet
