"""Pseudo-labels without guides: each teacher restores a picture, and the judge keeps one restoration whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from vidssl.networks.base import Network
from vidssl.networks.pretrained import Pretrained
from vidssl.tasks.task import Task
from vidssl.training.quality import QualityJudge
from vidssl.training.stills import answer_alone, evidence_alone
from vidssl.training.teachers import ask_guest


@dataclass(frozen=True)
class Teachers:
    task: Task
    members: Sequence[Network]
    flips: int
    guest: Pretrained | None

    @torch.no_grad()
    def __call__(self, view: Tensor) -> Tensor:
        """(teachers, channels, H, W): their answers."""
        guess, evidence = evidence_alone(self.task, view)
        answers = [answer_alone(member, guess, evidence, self.flips).offset for member in self.members]
        return torch.cat([*answers, ask_guest(self.task.for_view(view), self.guest, view)] if self.guest else answers)


class Verdict(NamedTuple):
    candidates: Tensor
    best: int
    error: Tensor
    """The squared error that the supervised network expects of itself, at the coarse size."""


@dataclass(frozen=True)
class Ensemble:
    teachers: Teachers
    supervised: Network
    judge: QualityJudge | None
    """Without one, chance decides."""

    def choose(self, view: Tensor, rng: torch.Generator) -> Verdict:
        task, candidates = self.teachers.task, self.teachers(view)
        supervised = answer_alone(self.supervised, *evidence_alone(task, view), self.teachers.flips)
        if self.judge:
            merits = self.judge.merits(task.as_rgb(candidates, view), task.as_rgb(supervised.offset, view))
        else:
            merits = torch.rand(len(candidates), generator=rng)
        return Verdict(candidates, int(merits.argmax()), supervised.expected_error)
