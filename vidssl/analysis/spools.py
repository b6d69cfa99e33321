"""Arrays with an entry for every picture. They live on disk, and take no more memory for a feature than for a clip."""

import mmap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

RESIDENT_BYTES = 8 * 2**20


def spool(arrays: Iterable[NDArray[np.generic]], file: Path) -> None:
    with file.open("wb") as stream:
        for array in arrays:
            stream.write(array.tobytes())


def map_spool(file: Path, kind: DTypeLike, shape: tuple[int, ...], crop: tuple[slice, ...] = ()) -> NDArray[Any]:
    """For reading. `shape` is that of one entry, and `crop` the part of each that is wanted."""
    with file.open("rb") as stream:
        pages = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
    array = np.frombuffer(pages, kind).reshape(-1, *shape)[:, *crop].view(_Paged)
    array.pages = pages
    return array


class _Paged(np.ndarray[Any, Any]):
    """A mapped page that has been read counts as the process's memory, until it is handed back."""

    pages: mmap.mmap | None = None
    _read = 0

    def __getitem__(self, key: Any) -> Any:
        part = self.view(np.ndarray)[key]
        self._read += part.nbytes
        if self._read > RESIDENT_BYTES and self.pages is not None and hasattr(mmap, "MADV_DONTNEED"):
            self.pages.madvise(mmap.MADV_DONTNEED)
            self._read = 0
        return part
