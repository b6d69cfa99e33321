"""Which parts of the references are worth learning: those that the guides fail to carry to other pictures."""

from collections.abc import Iterable

import torch
from torch import Tensor

from vidssl.frames import box_blur, flow_to_positions, inside, pool, size_of
from vidssl.networks.guided import Mixer
from vidssl.networks.inference import infer
from vidssl.tasks.footage import Footage
from vidssl.tasks.moments import Moment

# Coarse pixels to a cell of a map of interest, each way.
CELL = 4
# The interest that every place keeps, beside a mean of 1 that is shared out.
LEAST_INTEREST = 0.3


def interest_in(errors: Tensor, focus: float) -> Tensor:
    """The odds of cutting a tile around each cell, from a squared error in each."""
    odds: Tensor = (box_blur(errors, 1) + 1e-12) ** focus
    return odds / odds.mean() + LEAST_INTEREST


@torch.no_grad()
def trace_doubts(footage: Footage, mixer: Mixer, moments: Iterable[Moment]) -> dict[int, Tensor]:
    """The moments' expected errors, summed where their flows lead in each reference. The keys are its pictures."""
    task, traced = footage.task, dict[int, Tensor]()
    for moment in moments:
        errors = pool(infer(task.mixer(mixer), task.evidence(moment)[1], task.answer_size).expected_error, CELL)
        width, height = size = size_of(errors)
        references = footage.around(footage.index.shot_of(moment.picture.index), moment.picture.index)
        for reference, guide in zip(references, moment.guides, strict=True):
            if reference and guide:
                positions = flow_to_positions(guide.flow, size)
                x, y = ((positions[0].clamp(-1, 0.9999) + 1) / 2).unbind()
                cells = (y * height).long() * width + (x * width).long()
                total = traced.setdefault(reference.picture, torch.zeros(1, 1, height, width))
                # On the CPU, where sums come in one order.
                total.view(-1).index_add_(0, cells.flatten().cpu(), (errors * inside(positions)).flatten().cpu())
    return traced
