"""Recently decoded frames, so that overlapping reads decode once."""

import threading
from collections import OrderedDict
from typing import Generic, TypeVar

Frame = TypeVar("Frame")
CACHE_BYTES = 128 * 2**20


def _capacity(frame_bytes: int) -> int:
    return max(2, CACHE_BYTES // frame_bytes)


class FrameCache(Generic[Frame]):
    """Keeps the most recently used frames that fit in `CACHE_BYTES`, and always the last two."""

    def __init__(self) -> None:
        self._frames: OrderedDict[int, Frame] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, number: int) -> Frame | None:
        with self._lock:
            if number in self._frames:
                self._frames.move_to_end(number)
            return self._frames.get(number)

    def has_room_for(self, frame_bytes: int) -> bool:
        return (len(self._frames) + 1) * frame_bytes <= CACHE_BYTES

    def would_outlast(self, later_frames: int, frame_bytes: int) -> bool:
        """Whether a frame that is put now is still here after so many more."""
        return later_frames < _capacity(frame_bytes)

    def put(self, number: int, frame: Frame, frame_bytes: int) -> None:
        with self._lock:
            self._frames[number] = frame
            while len(self._frames) > _capacity(frame_bytes):
                self._frames.popitem(last=False)
