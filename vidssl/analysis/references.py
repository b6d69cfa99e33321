"""A placed reference, with its pixels kept on disk."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor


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
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "source.npy", self.source.numpy())
        np.save(folder / "target.npy", self.target.numpy())
        np.save(folder / "mask.npy", self.mask.bool().numpy())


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

    def load(self) -> ReferencePair:
        names = ("source", "target", "mask")
        return ReferencePair(*(torch.from_numpy(np.load(self.stored / f"{name}.npy")).float() for name in names))
