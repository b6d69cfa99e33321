"""The allocator."""

import ctypes
import gc
import os
import platform
import sys
from pathlib import Path

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")
TORCH_ASKS_FOR_HUGE_PAGES = "THP_MEM_ALLOC_ENABLE"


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
    mallopt(M_MMAP_THRESHOLD, 2**24 if offered and os.environ.get(TORCH_ASKS_FOR_HUGE_PAGES) == "1" else 2**30)
    mallopt(M_TRIM_THRESHOLD, 2**30)
    mallopt(M_ARENA_MAX, 1)


def give_memory_back() -> None:
    """Python collects old cycles too seldom for what they hold, and a heap with holes in it grows from shot to shot."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
