"""Labelled examples: the references, each with guides as good and as bad as other pictures get.

Guided by itself, a reference would teach blind trust. Guided only by other references, it would teach
none where a shot has just one. So it is guided by both, and its own guide goes wrong as the film's do: it is
tracked to another picture and back.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.analysis.references import Reference
from vidssl.frames import Size, resize, size_of
from vidssl.tasks.footage import Footage
from vidssl.tasks.moments import Anchor, Guide, Moment

# How often a reference stands for a shot that has none: with a guide from another shot, and with no guide at all.
BORROWS, UNGUIDED = 0.08, 0.08
# In pictures. A round trip is tracked all the way, so there are only a few lengths of it.
TRIPS = 1, 4, 8, 12, 16, 20


def labelled_moments(
    footage: Footage, references: Sequence[Reference], count: int, rng: torch.Generator, guided: bool = True
) -> Iterator[tuple[Moment, Anchor]]:
    """`count` moments, spread evenly over the references, each with the anchor that holds its answer."""
    phase = float(torch.rand((), generator=rng))
    places = torch.tensor([int((turn + phase) * len(references) / count) for turn in range(count)])
    for place, repeats in zip(*places.unique(return_counts=True), strict=True):
        reference = references[int(place)]
        (moment,) = footage.moments(reference.shot, [reference.picture])
        anchor = footage.anchor(reference)
        if not guided:
            yield replace(moment, guides=(None, None)), anchor
            continue
        for _ in range(repeats):
            yield replace(moment, guides=_guides(footage, reference, anchor, rng)), anchor


def _guides(
    footage: Footage, reference: Reference, anchor: Anchor, rng: torch.Generator
) -> tuple[Guide | None, Guide | None]:
    """On the same sides, and about as far away, as those of some picture that this reference guides."""
    shot, picture = reference.shot, reference.picture
    chance, place, *choices = torch.rand(4, generator=rng).tolist()
    if chance < BORROWS + UNGUIDED:
        return footage.guide(footage.lender(shot), shot, picture) if chance < BORROWS else None, None
    others, span = (footage.around(shot, picture - 1)[0], footage.around(shot, picture)[1]), footage.span(shot)
    start, stop = others[0].picture if others[0] else span.start, others[1].picture if others[1] else span.stop
    imitated = start + int(place * (stop - start))

    def guide(near: Reference | None, other: Reference | None, choice: float) -> Guide | None:
        if near is None:
            return None
        distance = abs(near.picture - imitated)
        if other and choice * abs(other.picture - picture) < distance:
            return footage.guide(other, shot, picture)
        trip = min(TRIPS, key=lambda length: abs(length - distance))
        turning = min(picture + trip, span.stop - 1) if imitated > picture else max(picture - trip, span.start)
        faults = resize(footage.round_trip(reference, turning), footage.task.coarse_size)
        return _gone_astray(anchor, faults, distance / footage.source.pictures_per_frame, rng)

    before, after = map(guide, footage.around(shot, imitated), others, choices)
    return before, after


def _gone_astray(anchor: Anchor, faults: Tensor, distance: float, rng: torch.Generator) -> Guide:
    """The anchor as its own guide. A round trip undoes the faults that both ways share, so a little is added."""
    size = size_of(faults)
    badness = min(max((math.log(distance + 1) - 1.5 * float(torch.rand((), generator=rng))) / 3.5, 0), 1)
    pixels = (math.log(0.018) + 2.5 * badness + 1.1 * _clouds(1, size, 28, rng)).exp().clamp(max=4)
    direction = (_clouds(2, size, 6, rng) + _clouds(2, size, 24, rng)) / 2
    flow = pixels * direction * 2 / torch.tensor(size).view(2, 1, 1)
    # Light and grain change between pictures too, even where the flow is right.
    answer = anchor.answer
    light = resize(_clouds(answer.shape[1], size, 16, rng).to(answer.device), size_of(answer))
    guide_anchor = replace(anchor, answer=answer + light * (0.002 + 0.006 * badness))
    return Guide(guide_anchor, faults + flow.to(answer.device), distance)


def _clouds(channels: int, size: Size, cell: int, rng: torch.Generator) -> Tensor:
    """Smooth noise of about unit deviation, with features of about `cell` pixels."""
    knots = torch.randn(1, channels, size[1] // cell + 2, size[0] // cell + 2, generator=rng)
    return F.interpolate(knots, size[::-1], mode="bicubic")
