"""Pictures that stand alone: photographs, or a film's frames as a network without guides sees them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor

from vidssl.analysis.references import Reference
from vidssl.frames import size_of
from vidssl.media.pictures import Picture
from vidssl.networks.base import Network
from vidssl.networks.evidence import Answer, Evidence
from vidssl.networks.inference import infer
from vidssl.networks.plain import plain_evidence
from vidssl.spreading import spread
from vidssl.tasks.footage import Footage
from vidssl.tasks.moments import Anchor
from vidssl.tasks.task import Task

Item = TypeVar("Item")
# In the answer's pixels. Where pictures are kept, or each is restored many times, a part of this side stands for it.
WINDOW = 384
# Reading a pool's pictures must not take longer than learning from them.
MOST_PICTURES, MOST_PIXELS = 512, 2**27


class Labelled(NamedTuple):
    view: Tensor
    answer: Tensor
    mask: Tensor

    @classmethod
    def of(cls, anchor: Anchor) -> "Labelled":
        return cls(anchor.view.float(), anchor.answer, anchor.mask)


@dataclass(frozen=True)
class Chosen(Generic[Item]):
    """Pictures that are read one at a time, as they are gone through."""

    loaders: Sequence[Callable[[], Item]]
    finish: Callable[[Item], Item] = lambda item: item

    def __len__(self) -> int:
        return len(self.loaders)

    def __iter__(self) -> Iterator[Item]:
        return (self.finish(load()) for load in self.loaders)


@dataclass(frozen=True)
class Stills:
    task: Task
    """Fitted, and of a typical picture's size."""
    labelled: Sequence[Callable[[], Labelled]]
    unlabelled: Sequence[Callable[[], Tensor]]
    """Views."""

    def seen_by(self, network: Network) -> "Stills":
        """At its working size, and with its part of each answer."""

        def seen(load: Callable[[], Tensor]) -> Tensor:
            return network.at_working_size(load())

        def taught(load: Callable[[], Labelled]) -> Labelled:
            view, answer, mask = map(network.at_working_size, load())
            return Labelled(view, network.own_part(answer), mask.gt(0.99).float())

        labelled = [partial(taught, load) for load in self.labelled]
        return replace(self, labelled=labelled, unlabelled=[partial(seen, load) for load in self.unlabelled])

    def some_labelled(self, most: int, rng: torch.Generator, whole: bool = False) -> Chosen[Labelled]:
        loaders = self._some(self.labelled, most, rng)
        return Chosen(loaders) if whole else Chosen(loaders, lambda still: Labelled(*self._windows(rng, *still)))

    def some_unlabelled(self, most: int, rng: torch.Generator, whole: bool = False) -> Chosen[Tensor]:
        loaders = self._some(self.unlabelled, most, rng)
        return Chosen(loaders) if whole else Chosen(loaders, lambda view: self._windows(rng, view)[0])

    def _some(self, items: Sequence[Item], most: int, rng: torch.Generator) -> list[Item]:
        count = min(len(items), most, MOST_PICTURES, max(MOST_PIXELS // math.prod(self.task.brief.size), 8))
        phases = torch.rand(count, generator=rng, dtype=torch.float64).tolist()
        return [items[place] for place in sorted(spread(range(len(items)), phases))]

    def _windows(self, rng: torch.Generator, view: Tensor, *larger: Tensor) -> list[Tensor]:
        """The same part of each, copied so that the whole can be let go of."""
        side = WINDOW // self.task.brief.scale
        left, top = (int(torch.randint(max(length - side, 0) + 1, (), generator=rng)) for length in size_of(view))
        scaled = ((part, part.shape[-1] // view.shape[-1]) for part in (view, *larger))
        return [part[..., top * s : (top + side) * s, left * s : (left + side) * s].clone() for part, s in scaled]


def stills_of(footage: Footage, pictures: Sequence[int]) -> Stills:
    def still(reference: Reference) -> Labelled:
        return Labelled.of(footage.anchor(reference))

    def view(picture: int) -> Tensor:
        (moment,) = footage.moments(footage.index.shot_of(picture), [picture])
        return moment.view

    labelled = [partial(still, reference) for reference in footage.references_among(pictures)]
    return Stills(footage.task, labelled, [partial(view, picture) for picture in footage.unlabelled_among(pictures)])


def evidence_alone(task: Task, view: Tensor) -> tuple[Tensor, Evidence]:
    """As `Task.evidence`, from nothing but a view of any size."""
    task = task.for_view(view)
    if task.brief.guided:
        return task.evidence(task.alone(Picture(0, view[0]), view))
    return view.new_zeros(1, task.layout.channels, *task.answer_size[::-1]), plain_evidence(view, task.brief.scale)


def answer_alone(network: Network, guess: Tensor, evidence: Evidence, flips: int) -> Answer:
    """The whole answer, not its offset from the guess."""
    offset, doubt = infer(network, network.select(evidence), size_of(guess), flips)
    return Answer(guess + offset, doubt)
