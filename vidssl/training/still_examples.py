"""Filling the pools from pictures that stand alone."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.frames import size_of
from vidssl.networks.base import Assembly, Network
from vidssl.progress import Progress
from vidssl.settings import Settings
from vidssl.training.ensemble import Ensemble
from vidssl.training.pools import Pools
from vidssl.training.stills import Stills, evidence_alone
from vidssl.training.tiles import TilePool, Tiles, label_picture

SMALLEST_SIDE = 8
LEAST_TILES_PER_PICTURE = 4


class StillExamples(Pools):
    def __init__(
        self,
        stills: Stills,
        student: Network,
        settings: Settings,
        rng: torch.Generator,
        progress: Progress,
        ensemble: Ensemble | None = None,
    ) -> None:
        """`stills` are as the student sees them."""
        typical = student.at_working_size(torch.zeros(1, 1, *stills.task.answer_size[::-1]))
        side = max(min(settings.tile, min(size_of(typical)) // student.layout.stride), SMALLEST_SIDE)
        super().__init__(stills.task, student, side, settings, rng, progress)
        self._stills, self._ensemble = stills, ensemble

    def labelled(self, draws: int) -> TilePool:
        tiles = self._empty_pool(draws)[0]
        stills = self._stills.some_labelled(_most_pictures(tiles), self.rng, whole=True)
        return self._filled(tiles, (self._picture(*still) for still in stills), len(stills), "Preparing references")

    def unlabelled(self, draws: int, teacher: Assembly | None) -> TilePool:
        """The ensemble teaches, whatever the student has become."""
        tiles, ensemble = self._empty_pool(draws)[0], self._ensemble
        views = self._stills.some_unlabelled(_most_pictures(tiles), self.rng, whole=not ensemble)
        if not ensemble:
            return self._filled(tiles, map(self._picture, views), len(views), "Reading unlabelled pictures")

        def labelled(view: Tensor) -> tuple[Tiles, None]:
            verdict = ensemble.choose(view, self.rng)
            return self._picture(view, verdict.candidates[verdict.best, None], error=verdict.error)

        return self._filled(tiles, map(labelled, views), len(views), "Pseudo-labelling")

    def _picture(
        self, view: Tensor, answer: Tensor | None = None, mask: Tensor | None = None, error: Tensor | None = None
    ) -> tuple[Tiles, None]:
        guess, evidence = evidence_alone(self.task, view)
        picture = label_picture(evidence, (guess if answer is None else answer) - guess, mask, error)
        picture = picture.based_on(self.task.as_rgb(guess, view)) if self._with_base else picture
        width, height = size_of(picture.coarse)
        if min(width, height) < self.side:
            # What is added has no weight.
            right, bottom = max(self.side - width, 0), max(self.side - height, 0)
            scaled = ((part, part.shape[-1] // width) for part in picture)
            picture = Tiles(*(F.pad(part, (0, right * scale, 0, bottom * scale)) for part, scale in scaled))
        return picture, None


def _most_pictures(tiles: TilePool) -> int:
    return max(tiles.capacity // LEAST_TILES_PER_PICTURE, 1)
