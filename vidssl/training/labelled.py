"""Labelled examples: the references, each with guides as good and as bad as other pictures get.

Guided by itself, a reference would teach blind trust. Guided only by other references, it would teach
none where a shot has just one. So it is guided by both, and its own guide is made to go wrong.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.analysis.placing import Reference
from vidssl.frames import Size, resize, size_of
from vidssl.tasks.footage import Footage
from vidssl.tasks.task import Anchor, Guide, Moment

# How often a side's guide is missing, and how often it is the real one from further away.
NO_GUIDE = 0.2
REAL_GUIDE = 0.4


def labelled_moments(
    footage: Footage, references: Sequence[Reference], count: int, rng: torch.Generator
) -> Iterator[tuple[Moment, Anchor]]:
    """`count` moments, spread evenly over the references, each with the anchor that holds its answer."""
    phase = float(torch.rand((), generator=rng))
    places = torch.tensor([int((turn + phase) * len(references) / count) for turn in range(count)])
    for place, repeats in zip(*places.unique(return_counts=True), strict=True):
        reference = references[int(place)]
        moment, real = _with_real_guides(footage, reference)
        anchor = footage.anchor(reference)
        for _ in range(repeats):
            before, after = (_any_guide(guide, anchor, footage.task.coarse_size, rng) for guide in real)
            yield replace(moment, guides=(before, after)), anchor


def _any_guide(real: Guide | None, anchor: Anchor, size: Size, rng: torch.Generator) -> Guide | None:
    chance = float(torch.rand((), generator=rng))
    if chance < NO_GUIDE:
        return None
    return real if real and chance < NO_GUIDE + REAL_GUIDE else _gone_astray(anchor, size, rng)


def _with_real_guides(footage: Footage, reference: Reference) -> tuple[Moment, list[Guide | None]]:
    """A reference's moment, and the guides that it would have if it were no reference."""
    shot, picture = reference.shot, reference.picture
    (moment,) = footage.moments(shot, [picture])
    before, after = footage.around(shot, picture - 1)[0], footage.around(shot, picture)[1]
    others = (before, after) if before or after else (footage.lender(shot), None)
    return moment, [footage.guide(other, shot, picture) for other in others]


def _gone_astray(anchor: Anchor, size: Size, rng: torch.Generator) -> Guide:
    """The anchor as its own guide, displaced by a twentieth of a coarse pixel in places and by several in others."""
    badness = float(torch.rand((), generator=rng))
    pixels = (math.log(0.06) + 2.5 * badness + 1.1 * _clouds(1, size, 28, rng)).exp().clamp(max=12)
    direction = (_clouds(2, size, 6, rng) + _clouds(2, size, 24, rng)) / 2
    flow = pixels * direction * 2 / torch.tensor(size).view(2, 1, 1)
    # Light and grain change between pictures too, even where the flow is right.
    answer = anchor.answer
    light = resize(_clouds(answer.shape[1], size, 16, rng).to(answer.device), size_of(answer))
    guide_anchor = replace(anchor, answer=answer + light * (0.002 + 0.006 * badness))
    return Guide(
        guide_anchor,
        flow.to(answer.device),
        distance=math.exp(3.5 * badness + float(torch.rand((), generator=rng))) - 1,
    )


def _clouds(channels: int, size: Size, cell: int, rng: torch.Generator) -> Tensor:
    """Smooth noise of about unit deviation, with features of about `cell` pixels."""
    knots = torch.randn(1, channels, size[1] // cell + 2, size[0] // cell + 2, generator=rng)
    return F.interpolate(knots, size[::-1], mode="bicubic")
