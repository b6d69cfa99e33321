"""What bears on one picture: references, the ways to them, and its past and future."""

from dataclasses import dataclass

from torch import Tensor

from vidssl.media.pictures import Picture


@dataclass(frozen=True)
class Pair:
    """A reference and its picture, each a batch of one on the device."""

    picture: int
    source: Tensor
    target: Tensor
    mask: Tensor
    level: float = 1.0
    """Below 1 within a fade."""


@dataclass(frozen=True, eq=False)
class Anchor:
    """A reference as a task works with it."""

    view: Tensor
    """Its picture, as `Task.view` gives it."""
    answer: Tensor
    """What the network should make of that."""
    mask: Tensor
    """Where the answer holds, at its size."""
    likeness: Tensor
    """What other pictures' views are matched against."""
    table: Tensor | None = None
    """For tasks that also look answers up by appearance."""


@dataclass(frozen=True)
class Guide:
    """A reference and the way to it."""

    anchor: Anchor
    flow: Tensor
    distance: float
    """In pictures."""


@dataclass(frozen=True)
class History:
    """What the pictures on one side of a picture say about it."""

    estimate: Tensor
    support: Tensor
    """At a lower resolution: how much stands behind the estimate."""


@dataclass(frozen=True)
class Moment:
    """One picture, and all that bears on it."""

    picture: Picture
    view: Tensor
    guides: tuple[Guide | None, Guide | None]
    histories: tuple[History, ...] = ()

    @property
    def own_reference(self) -> Anchor | None:
        guide = self.guides[0]
        return guide.anchor if guide and guide.distance == 0 else None
