"""Cutting a run of pictures into pieces of work."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from threading import Lock

from vidssl.analysis.scouts import Scouts
from vidssl.rendering.inbetweens import Answered
from vidssl.tasks.footage import Footage
from vidssl.tasks.moments import Moment

# A few stretches are in hand at once. Beside the source's, each picture holds about seven planes of floats.
STRETCH_BYTES = 112 * 2**20
HELD_BYTES_PER_PIXEL = 28


@dataclass
class Order:
    """One picture to render."""

    moment: Moment
    shot: int
    dissolving_into: tuple[Moment, float] | None = None
    """The same picture as part of the next shot, and that shot's share of it."""
    repeats: bool = False
    answered: Answered | None = None
    """By the network. Two stretches may want it, so it is made under the lock."""
    lock: Lock = field(default_factory=Lock)

    @property
    def index(self) -> int:
        return self.moment.picture.index


@dataclass(frozen=True)
class Stretch:
    """The network answers the first order, and `end`, which begins the next stretch. The rest lie between."""

    orders: list[Order]
    end: Order | None = None


def stretches(footage: Footage, pictures: range, scouts: Scouts) -> Iterator[Stretch]:
    """They may reach a little outside `pictures`, so that a picture comes out the same wherever a render begins."""
    shots, interval = footage.index.shots, _interval(footage, pictures.start)
    for shot in range(max(footage.index.shot_of(pictures.start) - 1, 0), len(shots)):
        span = footage.span(shot)
        if span.start >= pictures.stop:
            return
        following = footage.span(shot + 1).start if shot + 1 < len(shots) else span.stop
        alone = range(footage.span(shot - 1).stop if shot else 0, following)
        if asked := _overlap(alone, pictures):
            widened = _overlap(alone, range(asked[0] - asked[0] % interval, asked[-1] + -asked[-1] % interval + 1))
            repeats = {at for at in widened[1:] if footage.index.repeats[at] and at != asked.start}
            moments = footage.moments(shot, widened, scouts)
            yield from _grouped(
                (Order(each, shot, repeats=each.picture.index in repeats) for each in moments), interval
            )
        if shared := _overlap(range(max(following, alone.start), span.stop), pictures):
            for old, new in zip(footage.moments(shot, shared), footage.moments(shot + 1, shared), strict=True):
                yield Stretch(
                    [Order(old, shot, (new, (new.picture.index + 0.5 - following) / (span.stop - following)))]
                )


def _interval(footage: Footage, picture: int) -> int:
    interval = footage.task.interval
    stored = next(footage.source.read(picture, picture + 1)).nbytes if interval > 1 else 0
    each = stored + HELD_BYTES_PER_PIXEL * math.prod(footage.task.answer_size)
    while interval > 1 and interval * each > STRETCH_BYTES:
        interval //= 2
    return interval


def _overlap(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def _grouped(orders: Iterable[Order], interval: int) -> Iterator[Stretch]:
    if interval == 1:
        yield from (Stretch([order]) for order in orders)
        return
    group: list[Order] = []
    for order in orders:
        if group and (order.index % interval == 0 or order.moment.own_reference):
            yield Stretch(group, order)
            group = []
        group.append(order)
    if len(group) > 1:
        yield Stretch(group[:-1], group[-1])
    yield Stretch(group[-1:])
