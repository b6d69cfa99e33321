"""Rival restorations of a picture that has no reference."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vidssl.frames import in_strips, resize
from vidssl.networks.evidence import Evidence
from vidssl.networks.guided import Mixer, mix_candidates
from vidssl.networks.inference import infer
from vidssl.networks.pretrained import Pretrained
from vidssl.tasks.moments import Moment
from vidssl.tasks.task import Task


@dataclass(frozen=True)
class Proposals:
    guess: Tensor
    evidence: Evidence
    offsets: Tensor
    """(teachers, channels, H, W), from the guess."""
    doubt: Tensor


@torch.no_grad()
def propose(task: Task, net: Mixer, moment: Moment, flips: int, guest: Pretrained | None = None) -> Proposals:
    """The averaged mixer over several flips; the carried references; the task's own expert; and the user's model."""
    guess, evidence = task.evidence(moment)
    width, height = task.answer_size
    answer = infer(task.mixer(net), evidence, task.answer_size, flips)
    expert = task.expert(moment, guess, evidence, answer.offset)
    carried = in_strips(lambda *parts: mix_candidates(task.layout, Evidence(*parts)), *evidence)
    offsets = [answer.offset, carried[..., :height, :width], expert]
    if guest:
        offsets.append(ask_guest(task, guest, moment.view) - guess)
    return Proposals(guess, evidence, torch.cat(offsets), answer.doubt)


def ask_guest(task: Task, guest: Pretrained, view: Tensor) -> Tensor:
    return task.answer_in(resize(guest(view), task.answer_size, "bicubic"))
