"""The library, loaded as quickly as a program that owns its process can."""

import atexit
import gc

from vidssl.jobs.memory import keep_freed_memory

keep_freed_memory()
# Loading makes a great many lasting objects, which the collector would walk again and again.
gc.disable()
from vidssl import api  # noqa: E402

gc.freeze()
gc.enable()
atexit.register(gc.unfreeze)  # Or OpenImageIO's bindings would report theirs as leaks.

__all__ = ["api"]
