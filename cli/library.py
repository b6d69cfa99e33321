"""The library, loaded as quickly as a program that owns its process can."""

import gc

from vidssl.jobs.memory import keep_freed_memory

keep_freed_memory()
# torch makes a great many lasting objects, which the collector would walk again and again, and once more at exit.
# Only torch is frozen: OpenImageIO's bindings would report theirs as leaks.
gc.disable()
import torch  # noqa: E402, F401

gc.freeze()
gc.enable()
from vidssl import api  # noqa: E402

__all__ = ["api"]
