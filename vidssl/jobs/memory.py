"""The allocator."""

import ctypes
import gc
import mmap
import os
import platform
import sys
import time
from functools import cache
from pathlib import Path
from threading import Thread

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")
STATUS = Path("/proc/self/statm")
TORCH_ASKS_FOR_HUGE_PAGES = "THP_MEM_ALLOC_ENABLE"
# A process keeps what it has freed until it holds this much, and this multiple of the least since it gave any back.
COMFORTABLE_BYTES, SLACK = 1750 * 10**6, 1.1
SECONDS_BETWEEN_LOOKS = 0.05


@cache
def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, which then has to fault in and zero the next one.

    Kept, the largest leave holes that add half again to the peak. In huge pages they are as quick to get anew, but
    torch can be told to use those only before it is loaded. Only a program that owns its process may call this.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    offered = HUGE_PAGES.exists() and "[never]" not in HUGE_PAGES.read_text()
    if offered and "torch" not in sys.modules:
        os.environ.setdefault(TORCH_ASKS_FOR_HUGE_PAGES, "1")
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_THRESHOLD, 2**25 if offered and os.environ.get(TORCH_ASKS_FOR_HUGE_PAGES) == "1" else 2**30)
    mallopt(M_TRIM_THRESHOLD, 2**30)
    mallopt(M_ARENA_MAX, 1)
    Thread(target=_trim_when_large, name="vidssl-memory", daemon=True).start()


def _trim_when_large() -> None:
    """With large pictures, the holes in the heap come to half a gigabyte."""
    least = 0
    while STATUS.exists():
        time.sleep(SECONDS_BETWEEN_LOOKS)
        least = min(least, resident := _resident_bytes())
        if resident > max(COMFORTABLE_BYTES, least * SLACK):
            ctypes.CDLL(None).malloc_trim(0)
            least = _resident_bytes()


def _resident_bytes() -> int:
    return int(STATUS.read_bytes().split()[1]) * mmap.PAGESIZE


def give_memory_back() -> None:
    """Python collects old cycles too seldom for what they hold, and a heap with holes in it grows from shot to shot."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
