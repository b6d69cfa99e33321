"""Filling the pools from a film, with its guides."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import TypeVar

import torch
from torch import Tensor

from vidssl.networks.base import Assembly
from vidssl.networks.guided import GuidedNet
from vidssl.networks.pretrained import Pretrained
from vidssl.overlap import WORKING_BYTES, in_order, sharing_cores, workers_for
from vidssl.progress import Progress, tracked
from vidssl.settings import Settings
from vidssl.spreading import spread, spread_evenly
from vidssl.tasks.footage import Footage
from vidssl.tasks.moments import Anchor, Moment
from vidssl.training.focus import interest_in, trace_doubts
from vidssl.training.judge import Judge, calibrate_judge
from vidssl.training.labelled import labelled_moments
from vidssl.training.pools import Pools
from vidssl.training.pseudo_labels import NEAR, PseudoLabeller, weaken
from vidssl.training.teachers import Proposals, propose
from vidssl.training.tiles import POOL_BYTES, TilePool, Tiles, label_picture

Case = TypeVar("Case")
Outcome = TypeVar("Outcome")
JUDGED_REFERENCES = 3
# A picture has one draw of guides, so too few of them would teach their accidents.
LEAST_MOMENTS, MOST_MOMENTS = 40, 60
MOST_LABELLED_PICTURES = 24
TRACED_PER_REFERENCE = 5
# For each pixel of the answer, about what a thread needs to have a picture labelled.
TEACHING_BYTES = 800
# One thread reads and tracks for them all.
MOST_WORKERS = 2


class Examples(Pools):
    def __init__(
        self,
        footage: Footage,
        pictures: Sequence[int],
        net: Assembly,
        settings: Settings,
        rng: torch.Generator,
        progress: Progress,
        guest: Pretrained | None = None,
    ) -> None:
        """`net` is as it was before training, and stays so."""
        assert isinstance(net, GuidedNet)
        task = footage.task
        super().__init__(task, net.student, min(settings.tile, *task.coarse_size), settings, rng, progress)
        self.footage, self._net, self._guest = footage, net, guest
        self._cores, teaching = torch.get_num_threads(), TEACHING_BYTES * math.prod(task.answer_size)
        self._workers = min(workers_for(teaching), MOST_WORKERS)
        limits = (POOL_BYTES, POOL_BYTES) if teaching <= WORKING_BYTES else task.small_pool_bytes
        self._labelled_bytes, self._unlabelled_bytes = limits
        self.references, self._unlabelled = footage.references_among(pictures), footage.unlabelled_among(pictures)
        labelled = {reference.picture for reference in footage.references}
        self._near = [each for each in self._unlabelled if not labelled.isdisjoint(range(each - NEAR, each + NEAR + 1))]

    def labelled(self, draws: int) -> TilePool:
        guided, (tiles, enough) = self._net.student.reads_guides, self._empty_pool(draws, self._labelled_bytes)
        moments = min(len(self.references), MOST_MOMENTS)
        if guided:
            moments = max(min(3 * moments, MOST_MOMENTS), min(LEAST_MOMENTS, 2 * enough), enough)
        interest = self._interest

        def label(case: tuple[Moment, Anchor]) -> tuple[Tiles, Tensor | None]:
            moment, anchor = case
            guess, evidence = self.task.evidence(moment)
            picture = label_picture(evidence, anchor.answer - guess, anchor.mask)
            return self._based(picture, moment), interest.get(moment.picture.index)

        cases = labelled_moments(self.footage, self.references, moments, self._forked(), guided)
        return self._filled(tiles, self._each(label, cases), moments, "Preparing references")

    def unlabelled(self, draws: int, teacher: Assembly | None) -> TilePool:
        assert teacher is None or isinstance(teacher, GuidedNet)
        tiles, enough = self._empty_pool(draws, self._unlabelled_bytes)
        count = min(max(enough, 8), MOST_LABELLED_PICTURES)
        phases = torch.rand(count, generator=self.rng, dtype=torch.float64).tolist()
        guided = self._net.student.reads_guides
        near = len(phases) // 2 if teacher and guided and self._near else 0
        pictures = sorted(spread(self._near, phases[:near]) | spread(self._unlabelled, phases[near:]))
        labeller = teacher and PseudoLabeller(self.task, self.settings, teacher, self._judge(teacher), self._guest)

        def label(case: tuple[Moment, Moment]) -> tuple[Tiles, Tensor | None]:
            if labeller:
                picture, interest = labeller(*case)
            else:
                guess, evidence = self.task.evidence(case[1])
                picture, interest = label_picture(evidence, torch.zeros_like(guess)), None
            return self._based(picture, case[1]), interest

        rng = self._forked()
        cases = ((moment, weaken(self.task, moment, rng) if guided else moment) for moment in self._moments(pictures))
        return self._filled(tiles, self._each(label, cases), len(pictures), "Pseudo-labelling")

    def _each(self, work: Callable[[Case], Outcome], cases: Iterable[Case]) -> Iterator[Outcome]:
        with sharing_cores(self._workers, self._cores):
            yield from in_order(work, cases, self._workers)

    def _based(self, picture: Tiles, moment: Moment) -> Tiles:
        if not self._with_base:
            return picture
        return picture.based_on(self.task.as_rgb(self.task.evidence(moment)[0], moment.view))

    def _forked(self) -> torch.Generator:
        """For work that runs ahead of the cutting, by as far as there are workers."""
        return torch.Generator().manual_seed(int(torch.randint(2**62, (), generator=self.rng)))

    @cached_property
    def _interest(self) -> dict[int, Tensor]:
        """By the references' pictures."""
        if not (focus := self.settings.pseudo.focus * self.settings.uses("pseudo")):
            return {}
        count = min(TRACED_PER_REFERENCE * len(self.references), MOST_MOMENTS)
        pictures = sorted(spread_evenly(self._unlabelled, count))
        moments = tracked(self._moments(pictures), self.progress, "Finding where guides fail", len(pictures))
        traced = trace_doubts(self.footage, self._net.mixer, moments)
        return {picture: interest_in(errors, focus) for picture, errors in traced.items()}

    def _moments(self, pictures: list[int]) -> Iterator[Moment]:
        for shot, in_shot in groupby(pictures, self.footage.index.shot_of):
            yield from self.footage.moments(shot, list(in_shot))

    def _judge(self, teacher: GuidedNet) -> Judge:
        def contest(case: tuple[Moment, Anchor]) -> tuple[Tensor, Proposals, Tensor, Tensor]:
            moment, anchor = case
            return moment.view, propose(self.task, teacher.mixer, moment, 1, self._guest), anchor.answer, anchor.mask

        cases = labelled_moments(self.footage, self.references, JUDGED_REFERENCES, self._forked())
        return calibrate_judge(self.task, self._each(contest, cases), self.rng)
