"""The judge of whole pictures: quality features, learnt from rival restorations without any label."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.devices import mixed_precision
from vidssl.frames import resize, size_of
from vidssl.networks.critics import QFCNN
from vidssl.progress import Progress, tracked
from vidssl.settings import EnsembleSettings
from vidssl.training.losses import similarity

# Of the squares that it learns from, each of which is cut in four.
SMALLEST_SIDE, LARGEST_SIDE = 8, 48


class QualityJudge:
    @torch.no_grad()
    def __init__(self, features: QFCNN, clean: Iterable[Tensor]) -> None:
        """`clean` are the references, in RGB."""
        self._features = features
        self._ideal = F.normalize(torch.cat([features(picture.clamp(0, 1)) for picture in clean]).mean(0), dim=0)

    @torch.no_grad()
    def merits(self, candidates: Tensor, supervised: Tensor) -> Tensor:
        """(N,): how like the references' each one's quality is, and how like the supervised network's its structure."""
        candidates, supervised = candidates.clamp(0, 1), supervised.clamp(0, 1)
        quality: Tensor = self._features(candidates) @ self._ideal
        return quality + similarity(candidates, supervised.expand_as(candidates))


def learn_quality(
    rivals: Iterable[Tensor],
    count: int,
    settings: EnsembleSettings,
    steps: int,
    rng: torch.Generator,
    progress: Progress,
) -> QFCNN:
    """`rivals` has, for each of `count` pictures, every teacher's restoration of it in RGB."""
    squares: list[Tensor] = []
    for restorations in tracked(rivals, progress, "Asking the teachers", count):
        side = squares[0].shape[-1] if squares else min(max(min(size_of(restorations)), SMALLEST_SIDE), LARGEST_SIDE)
        squares.append(_square(restorations, side // 2 * 2, rng).clamp(0, 1).half())
    features = QFCNN().to(squares[0].device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.Adam(features.parameters(), settings.judge_learning_rate)
    for _ in tracked(range(steps), progress, "Training the judge", steps):
        chosen = torch.randperm(len(squares), generator=rng)[: settings.judge_batch].tolist()
        quadrants = _quadrants(torch.stack([squares[place] for place in chosen]).float())
        with mixed_precision(quadrants.device):
            vectors = features(quadrants.flatten(0, 2))
        optimizer.zero_grad()
        contrastive_loss(vectors.unflatten(0, quadrants.shape[:3]), settings.temperature).backward()
        optimizer.step()
    return features  # type: ignore[no-any-return]


def contrastive_loss(vectors: Tensor, temperature: float) -> Tensor:
    """InfoNCE on (pictures, teachers, 4 quadrants, features).

    Among the teachers' versions of another quadrant of its picture, each quadrant must find its own teacher's.
    """
    odds = torch.einsum("paif,pbjf->pijab", vectors, vectors) / temperature
    losses = -odds.log_softmax(-1).diagonal(dim1=-2, dim2=-1).mean((0, 3))
    return (losses.sum() - losses.diagonal().sum()) / 12


def _square(pictures: Tensor, side: int, rng: torch.Generator) -> Tensor:
    width, height = size_of(pictures)
    pictures = resize(pictures, (max(width, side), max(height, side)))
    left, top = (int(torch.randint(length - side + 1, (), generator=rng)) for length in size_of(pictures))
    return pictures[..., top : top + side, left : left + side]


def _quadrants(squares: Tensor) -> Tensor:
    return torch.stack([part for half in squares.chunk(2, -2) for part in half.chunk(2, -1)], 2)
