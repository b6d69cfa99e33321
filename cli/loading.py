"""The slow import, made as quick as it can be."""

import gc
from importlib import import_module


def load_torch() -> None:
    """torch makes a great many objects that live to the end. Scanning them for garbage slows start and exit.

    Only torch is frozen: OpenImageIO would report its frozen objects as leaks.
    """
    gc.disable()
    try:
        import_module("torch")
    finally:
        gc.freeze()
        gc.enable()
