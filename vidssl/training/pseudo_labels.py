"""Pseudo-labels: the judge's choice among teachers that have everything, for a student that may not."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.frames import box_blur, pool, power, resize
from vidssl.networks.guided import GuidedNet
from vidssl.networks.inference import infer
from vidssl.networks.pretrained import Pretrained
from vidssl.settings import Settings
from vidssl.tasks.moments import Moment
from vidssl.tasks.task import Task
from vidssl.training.focus import CELL, interest_in
from vidssl.training.judge import Judge, describe
from vidssl.training.teachers import propose
from vidssl.training.tiles import Tiles, label_picture

# A student learns only what its evidence does not show, so this often it loses guides, or its histories.
LOSES_NEARER = 0.5
LOSES_BOTH = 0.15
LOSES_HISTORY = 0.35
# Within this many pictures of a reference, its guide is nearly the truth. The student always loses that one.
NEAR = 3


def weaken(task: Task, moment: Moment, rng: torch.Generator) -> Moment:
    chance, forgetting = torch.rand(2, generator=rng).tolist()
    if forgetting < LOSES_HISTORY:
        moment = replace(moment, histories=tuple(task.no_history(moment.view) for _ in moment.histories))
    if chance < LOSES_BOTH:
        return replace(moment, guides=(None, None))
    distances = [guide.distance if guide else math.inf for guide in moment.guides]
    if min(distances) <= NEAR or (chance < LOSES_BOTH + LOSES_NEARER and all(moment.guides)):
        before, after = moment.guides
        return replace(moment, guides=(None, after) if distances[0] < distances[1] else (before, None))
    return moment


@dataclass(frozen=True)
class PseudoLabeller:
    task: Task
    settings: Settings
    net: GuidedNet
    judge: Judge
    guest: Pretrained | None

    def __call__(self, moment: Moment, weakened: Moment) -> tuple[Tiles, Tensor | None]:
        """The labelled picture, and where it is worth cutting tiles from."""
        task, settings = self.task, self.settings
        proposals = propose(task, self.net.mixer, moment, settings.flips(settings.pseudo.flips), self.guest)
        shares, error = self.judge.verdict(describe(task, moment.view, proposals))
        if settings.pseudo.judge == "random":
            rng = torch.Generator().manual_seed(settings.seed + moment.picture.index)
            drawn = torch.randint(len(shares), error.shape[1:], generator=rng)
            shares, error = F.one_hot(drawn, len(shares)).movedim(-1, 0).to(shares), error.mean().expand_as(error)
        label = proposals.guess.clone()
        for share, offset in zip(shares.split(1), proposals.offsets.split(1), strict=True):
            label.addcmul_(resize(share, task.answer_size), offset)
        # The judge knows this film, and the mixer knows how real flows fail.
        doubt = (resize(error, task.coarse_size) + proposals.doubt) / 2
        error = doubt.exp() / task.layout.gain
        shown = (proposals.guess, proposals.evidence) if weakened is moment else None
        del proposals, offset  # Before more evidence takes as much memory.
        guess, evidence = shown or task.evidence(weakened)
        picture = label_picture(evidence, label - guess, error=error)
        if not settings.pseudo.focus:
            return picture, None
        # Where the guides are in some trouble, and the student is further from the label than that explains.
        answer = guess + infer(self.net.student, self.net.student.select(evidence), task.answer_size).offset
        missed = box_blur(task.coarse(power(answer - label)), 1)
        return picture, interest_in(pool(error * missed / (error + missed), CELL), settings.pseudo.focus)
