"""Listening to FFmpeg, for the few facts that it reports only in its log."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import av.logging

# The level is global.
_lock = threading.Lock()


@contextmanager
def captured_log(level: int) -> Iterator[list[tuple[int, str, str]]]:
    """What FFmpeg logs in this thread, as (level, component, message). Keep the block short."""
    with _lock, av.logging.Capture() as entries:
        previous_level, skipping = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(level)
        av.logging.set_skip_repeated(False)
        try:
            yield entries
        finally:
            av.logging.set_level(previous_level)
            av.logging.set_skip_repeated(skipping)
