"""A placed reference, with its pixels kept on disk."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vidssl.media.source import Source


@dataclass(frozen=True)
class ReferencePair:
    """Float32, on the CPU."""

    source: Tensor
    """(3, h, w): the video's picture."""
    target: Tensor
    """(3, h × scale, w × scale): the reference in register with it, in its own colours. Filled in where masked."""
    mask: Tensor
    """(1, h × scale, w × scale): 1 where the reference can teach, 0 where not."""

    def save(self, folder: Path) -> None:
        """All but the source, which the film holds already."""
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "target.npy", _packed(self.target.numpy()))
        np.save(folder / "mask.npy", np.packbits(self.mask.bool().numpy(), -1))


@dataclass(frozen=True)
class Reference:
    file: Path
    picture: int
    shot: int
    fit: float
    """0 to 1: how alike the structure of the reference and the picture is."""
    scale: int
    magnification: float
    """The file's pixels for each of the video's."""
    coverage: float
    """The share of the picture, inside any bars, that is not masked."""
    exact: bool
    """The target is the file's pixels, untouched."""
    stored: Path = field(repr=False)
    film: Source = field(repr=False, compare=False)

    def load(self) -> ReferencePair:
        target = _unpacked(np.load(self.stored / "target.npy"))
        mask = np.unpackbits(np.load(self.stored / "mask.npy"), -1, target.shape[-1])
        source = next(self.film.read(self.picture, self.picture + 1)).rgb
        return ReferencePair(source, torch.from_numpy(target), torch.from_numpy(mask).float())


def _packed(values: NDArray[np.float32]) -> NDArray[Any]:
    """As the integers that they were read from, if they were. What lies outside 0 to 1 needs half floats."""
    if values.min() < 0 or values.max() > 1:
        largest = float(np.finfo(np.float16).max)
        return values.clip(-largest, largest).astype(np.float16)
    codes = np.rint(values * 255).astype(np.uint8)
    return codes if np.array_equal(_unpacked(codes), values) else np.rint(values * 65535).astype(np.uint16)


def _unpacked(codes: NDArray[Any]) -> NDArray[np.float32]:
    values = codes.astype(np.float32)
    if codes.dtype != np.float16:
        values /= np.iinfo(codes.dtype).max
    return values
