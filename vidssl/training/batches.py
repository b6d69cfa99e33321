"""What each step learns from: the tiles of each loss term, and their weights."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from vidssl.settings import Settings
from vidssl.training.learner import Learner
from vidssl.training.pools import Pools
from vidssl.training.regularisers import REGULARISERS
from vidssl.training.tcr import Transform, consistency_tiles, moved, random_transform
from vidssl.training.tiles import Supply, Tiles, join_tiles

REFERENCES, PSEUDO_LABELS, TCR = "references", "pseudo-labels", "TCR"


class Term(NamedTuple):
    name: str
    labelled: bool
    """Its tiles come from the references."""
    tiles: int
    weight: float
    """Of each tile, against a reference's."""


class Batch(NamedTuple):
    tiles: Tiles
    weights: Tensor | None
    counts: list[tuple[str, int]]
    """Of each term's tiles, in order."""
    regularisation: Tensor | None


def plan_terms(settings: Settings) -> list[Term]:
    """The references come first."""
    tcr, on_labelled, others = settings.tcr, settings.method == "tcr-labelled", []

    def share(fraction: float) -> int:
        return max(min(int(fraction * settings.batch), settings.batch - 2), 1)

    if settings.uses("pseudo"):
        others.append(Term(PSEUDO_LABELS, False, share(settings.pseudo.share), settings.pseudo.weight))
    if (settings.uses("tcr") or on_labelled) and not tcr.ratio:
        others.append(Term(TCR, on_labelled, share(tcr.share), tcr.weight))
    references = settings.batch - sum(term.tiles for term in others) - _regularised(settings)
    if (settings.uses("tcr") or on_labelled) and tcr.ratio:
        # The paper's Ls(x, y) + λ (Lus(x) + Lus(u)), in which each is a mean over its own tiles.
        others.append(Term(TCR, True, references, tcr.weight))
        if not on_labelled:
            count = max(round(tcr.ratio * references), 1)
            others.append(Term(TCR, False, count, tcr.weight * references / count))
    return [Term(REFERENCES, True, references, 1.0), *others]


def _regularised(settings: Settings) -> int:
    """The unlabelled tiles that go to a regulariser."""
    return settings.batch // 2 if settings.method in REGULARISERS else 0


class Batches:
    def __init__(self, learner: Learner, pools: Pools, steps: int) -> None:
        self._learner, self._pools, self._settings, self._rng = learner, pools, pools.settings, pools.rng
        settings, self._terms = pools.settings, plan_terms(pools.settings)
        regulariser, self._regularised = REGULARISERS.get(settings.method), _regularised(settings)
        self.regularisers = [regulariser(learner, pools)] if regulariser else []
        self._warm_up = int(settings.pseudo.warm_up * steps) if len(self._terms) > 1 or regulariser else steps
        later = steps - self._warm_up
        draws = self._warm_up * settings.batch + later * _count(term for term in self._terms if term.labelled)
        self.labelled = Supply(pools.labelled, draws, self._rng)
        self.unlabelled = Supply(
            partial(pools.unlabelled, teacher=learner.average if settings.uses("pseudo") else None),
            later * (_count(term for term in self._terms if not term.labelled) + self._regularised),
            self._rng,
            settings.pseudo.rounds,
            learner.average,
        )
        weights: list[float] = []
        for term in self._terms:
            copies = settings.tcr.transforms if term.name == TCR else 1
            weights += [term.weight / copies] * (term.tiles * copies)
        # The learner takes a mean, which tiles on top of the batch must not thin.
        thinning = len(weights) / (settings.batch - self._regularised)
        self._weights = torch.tensor(weights, device=pools.task.brief.device) * thinning

    def draw(self, step: int) -> Batch:
        settings, warm = self._settings, step >= self._warm_up
        terms = self._terms if warm else [Term(REFERENCES, True, settings.batch, 1.0)]
        way = int(torch.randint(settings.orientations, (), generator=self._rng)) if settings.turns_tiles else 0
        parts, regularisation = [self._tiles(term) for term in terms], None
        for regulariser in self.regularisers if warm else ():
            regularisation = regulariser.loss(parts[0].turned(way), self.unlabelled.draw(self._regularised).turned(way))
        counts = [(term.name, len(part.label)) for term, part in zip(terms, parts, strict=True)]
        return Batch(join_tiles(parts).turned(way), self._weights if warm else None, counts, regularisation)

    def _tiles(self, term: Term) -> Tiles:
        settings, learner = self._settings, self._learner
        supply = self.labelled if term.labelled else self.unlabelled
        if settings.method == "augment" and settings.augmentation == "transforms":
            # Half stay as they are, since resampling changes noise and detail from what the footage has.
            plain, count = term.tiles // 2, term.tiles - term.tiles // 2
            return join_tiles([supply.draw(plain), moved(supply.draw(count), self._transform(count))])
        tiles = supply.draw(term.tiles)
        if term.name != TCR:
            return tiles
        answer = (learner.answer if settings.tcr.target == "student" else learner.averaged_answer)(tiles.evidence)
        transforms = (self._transform(term.tiles) for _ in range(settings.tcr.transforms))
        return join_tiles([consistency_tiles(tiles, answer, transform) for transform in transforms])

    def _transform(self, count: int) -> Transform:
        return random_transform(count, self._pools.side, self._settings.tcr, self._settings.orientations, self._rng)


def _count(terms: Iterable[Term]) -> int:
    return sum(term.tiles for term in terms)
