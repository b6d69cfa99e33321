"""Put each reference on its picture."""

import re
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from vidssl.analysis.index import Index
from vidssl.media.source import Source
from vidssl.media.stills import list_stills, read_still
from vidssl.progress import Progress


@dataclass(frozen=True)
class ReferencePair:
    source: Tensor
    target: Tensor
    mask: Tensor


@dataclass(frozen=True)
class Reference:
    file: Path
    picture: int
    shot: int
    fit: float
    scale: int
    magnification: float
    coverage: float
    exact: bool
    pair: ReferencePair

    def load(self) -> ReferencePair:
        return self.pair


def place_references(
    folder: Path,
    source: Source,
    index: Index,
    work: Path,
    progress: Progress,
    *,
    scale: int | None = 1,
    space: str | None = None,
) -> list[Reference]:
    references = []
    for file in list_stills(folder):
        picture = source.picture_index(int(re.findall(r"\d+", file.stem)[-1]))
        target = read_still(file, source, space).rgb
        pair = ReferencePair(next(source.read(picture, picture + 1)).rgb, target, torch.ones_like(target[:1]))
        factor = target.shape[2] // source.size[0]
        references.append(Reference(file, picture, index.shot_of(picture), 1.0, factor, factor, 1.0, True, pair))
    return sorted(references, key=lambda reference: reference.picture)
