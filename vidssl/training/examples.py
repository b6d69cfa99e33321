"""Filling the pools that training draws from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.frames import resize
from vidssl.networks.guided import GuidedNet
from vidssl.progress import Progress, tracked
from vidssl.settings import Settings
from vidssl.tasks.footage import Footage
from vidssl.tasks.task import Moment
from vidssl.training.judge import Judge, calibrate_judge, describe
from vidssl.training.labelled import labelled_moments
from vidssl.training.teachers import propose
from vidssl.training.tiles import TilePool

# A pool is made large enough for each tile to be drawn about this often.
VISITS = 4
JUDGED_REFERENCES = 3
MOST_MOMENTS = 60
# A student learns only what its evidence does not show, so this often it loses guides, or its histories.
LOSES_NEARER = 0.5
LOSES_BOTH = 0.15
LOSES_HISTORY = 0.35


class Examples:
    def __init__(
        self, footage: Footage, pictures: Sequence[int], settings: Settings, rng: torch.Generator, progress: Progress
    ) -> None:
        self.footage, self.task, self.settings, self.rng, self.progress = footage, footage.task, settings, rng, progress
        self.pictures = pictures
        self.references = [each for each in footage.references if each.picture in pictures] or footage.references
        self.side = min(settings.tile, *self.task.coarse_size)

    def labelled(self, draws: int) -> TilePool:
        pool, moments = self._empty_pool(draws, at_least=min(3 * len(self.references), MOST_MOMENTS))
        cases = labelled_moments(self.footage, self.references, moments, self.rng)
        for moment, anchor in tracked(cases, self.progress, "Preparing references", moments):
            guess, evidence = self.task.evidence(moment)
            pool.cut(evidence, anchor.answer - guess, anchor.mask, max(pool.capacity // moments, 1), self.rng)
        return pool

    def unlabelled(self, draws: int, teacher: GuidedNet | None) -> TilePool:
        """Tiles from all over the film, with pseudo-labels if there is a teacher."""
        pool, moments = self._empty_pool(draws, at_least=8)
        pictures = self._spread_pictures(moments)
        judge = self._judge(teacher) if teacher else None
        for moment in tracked(self._moments(pictures), self.progress, "Pseudo-labelling", len(pictures)):
            guess, evidence = self.task.evidence(self._weakened(moment))
            label, error = guess, torch.zeros_like(guess[:, :1])
            if teacher and judge:
                label, error = self._pseudo_label(teacher, judge, moment)
            pool.cut(evidence, label - guess, error, max(pool.capacity // len(pictures), 1), self.rng)
        # Only now is it known how good a label is beside those from the rest of the film.
        errors = pool.tiles.label[: pool.count, -1]
        errors.sub_(errors[:, ::8, ::8].float().median()).neg_().sigmoid_().mul_(2)
        return pool

    def _empty_pool(self, draws: int, at_least: int) -> tuple[TilePool, int]:
        """A pool for this many draws, and how many moments it takes to fill it."""
        pool = TilePool(self.task.layout, self.side, max(draws // VISITS, at_least), self.task.brief.device)
        width, height = self.task.coarse_size
        tiles_in_picture = max(width * height / self.side**2, 8)
        return pool, max(math.ceil(pool.capacity / tiles_in_picture), at_least)

    def _spread_pictures(self, count: int) -> list[int]:
        labelled = {reference.picture for reference in self.footage.references}
        fresh = [
            picture for picture in self.pictures if picture not in labelled and not self.footage.index.repeats[picture]
        ]
        fresh = fresh or list(self.pictures)
        phases = torch.rand(count, generator=self.rng, dtype=torch.float64).tolist()
        return sorted({fresh[int((place + phase) * len(fresh) / count)] for place, phase in enumerate(phases)})

    def _moments(self, pictures: list[int]) -> Iterator[Moment]:
        for shot, in_shot in groupby(pictures, self.footage.index.shot_of):
            yield from self.footage.moments(shot, list(in_shot))

    def _weakened(self, moment: Moment) -> Moment:
        chance, forgetting = torch.rand(2, generator=self.rng).tolist()
        if forgetting < LOSES_HISTORY:
            moment = replace(moment, histories=tuple(self.task.no_history(moment.view) for _ in moment.histories))
        before, after = moment.guides
        if chance < LOSES_BOTH:
            return replace(moment, guides=(None, None))
        if chance < LOSES_BOTH + LOSES_NEARER and before and after:
            return replace(moment, guides=(None, after) if before.distance < after.distance else (before, None))
        return moment

    def _judge(self, teacher: GuidedNet) -> Judge:
        cases = (
            (moment.view, propose(self.task, teacher, moment, 1), anchor.answer, anchor.mask)
            for moment, anchor in labelled_moments(self.footage, self.references, JUDGED_REFERENCES, self.rng)
        )
        return calibrate_judge(self.task, cases, self.rng)

    def _pseudo_label(self, teacher: GuidedNet, judge: Judge, moment: Moment) -> tuple[Tensor, Tensor]:
        """The judge's choice, and the logarithm of the error that it expects of it."""
        proposals = propose(self.task, teacher, moment, self.settings.flips(self.settings.pseudo.flips))
        shares, error = judge.verdict(describe(self.task, moment.view, proposals))
        if self.settings.pseudo.judge == "random":
            drawn = torch.randint(len(shares), error.shape[1:], generator=self.rng)
            shares, error = F.one_hot(drawn, len(shares)).movedim(-1, 0).to(shares), torch.zeros_like(error)
        shares, error = resize(shares, self.task.answer_size), resize(error, self.task.answer_size)
        return proposals.guess + (shares * proposals.offsets).sum(0, keepdim=True), error
