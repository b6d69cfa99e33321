"""Rival restorations of a picture that has no reference."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vidssl.networks.evidence import Evidence
from vidssl.networks.guided import GuidedNet, mix_candidates
from vidssl.networks.inference import infer
from vidssl.tasks.task import Moment, Task


@dataclass(frozen=True)
class Proposals:
    guess: Tensor
    evidence: Evidence
    offsets: Tensor
    """(teachers, channels, H, W), from the guess."""
    doubt: Tensor


@torch.no_grad()
def propose(task: Task, net: GuidedNet, moment: Moment, flips: int) -> Proposals:
    """The averaged network over several flips; the carried references, mixed by trust; and the task's own expert."""
    guess, evidence = task.evidence(moment)
    width, height = task.answer_size
    answer = infer(net, evidence, task.answer_size, flips)
    carried = mix_candidates(task.layout, evidence)[..., :height, :width]
    expert = task.expert(moment, guess, evidence, answer.offset)
    return Proposals(guess, evidence, torch.cat([answer.offset, carried, expert]), answer.doubt)
