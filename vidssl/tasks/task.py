"""What a task must say about itself. Nothing outside this package asks which task is running."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor

from vidssl.devices import constant
from vidssl.frames import Size, flow_to_positions, inside, pool, sample, size_of
from vidssl.media.pictures import Picture, Tinted
from vidssl.networks.base import Network
from vidssl.networks.evidence import ABSENT, Evidence, Layout
from vidssl.networks.guided import Mixer
from vidssl.tasks.moments import Anchor, Guide, History, Moment, Pair


@dataclass(frozen=True)
class Brief:
    """What the job asks of a task."""

    device: torch.device
    size: Size
    """Of the source's pictures."""
    scale: int = 1
    luma_weights: tuple[float, float, float] | None = None
    """Set where a luma plane passes from the source to the output."""
    keep_exposure: bool = False
    unbounded: bool = False
    """The footage is linear or log, so 1 is no limit to its light."""
    tracking: float = 1.0
    """Motion is tracked at this multiple of the coarse size."""
    guided: bool = True
    """The network reads guides and histories. The papers' networks see one picture alone."""
    unrelated: bool = False
    """The pictures are photographs, each of a scene and a size of its own."""


class Task(ABC):
    name: ClassVar[str]
    label: ClassVar[str]
    """Marks the output's default name."""
    layout: ClassVar[Layout]
    nets: ClassVar[tuple[str, ...]]
    """Those that suit it."""
    enlarges: ClassVar[bool] = False
    adds_colour: ClassVar[bool] = False
    options: ClassVar[tuple[str, ...]] = ()
    """The fields of a job that mean something to this task but not to all."""
    reach = 0
    """How many pictures on each side a history needs to be of use. 0 for no histories."""
    interval = 1
    """The network answers at least one picture in this many. The rest may be carried from those."""
    working_bytes: ClassVar[int] = 330
    """About what a thread that renders needs, for each pixel of the answer."""
    small_pool_bytes: ClassVar[tuple[int, int]] = (200 * 2**20, 200 * 2**20)
    """For labelled and unlabelled tiles, beside pictures so large that one takes all the working memory."""

    def __init__(self, brief: Brief) -> None:
        self.brief = brief
        self.fitted: dict[str, Tensor] = {}
        """How the film was degraded. A model stores it, for use without references."""
        self.looks: dict[int, Tensor] = {}
        """What `fit` found about single references, by their pictures. A job keeps it, so as not to fit twice."""
        self.answer_size = brief.size[0] * brief.scale, brief.size[1] * brief.scale
        if not brief.guided:
            self.reach, self.interval = 0, 1

    @property
    def coarse_size(self) -> Size:
        width, height = self.answer_size
        return -(-width // self.layout.stride), -(-height // self.layout.stride)

    @property
    def noise(self) -> float:
        """The deviation of the views' grey noise at the coarse size."""
        return 0.0

    @abstractmethod
    def fit(self, pairs: Iterable[Pair]) -> None:
        """Fill `fitted` from the references."""

    def adopt(self, fitted: Mapping[str, Tensor]) -> None:
        self.fitted = {name: value.to(self.brief.device) for name, value in fitted.items()}

    @abstractmethod
    def view(self, rgb: Tensor, between: Mapping[int, float]) -> Tensor:
        """A picture as the task looks at it. `between` weighs the references around it, by their pictures."""

    def view_of(self, picture: Picture, between: Mapping[int, float]) -> Tensor:
        return self.view(picture.rgb_on(self.brief.device)[None], between)

    def borrow(self, between: Mapping[int, float], thumbnails: Tensor) -> Mapping[int, float]:
        """The weights for `view` in a shot that has no reference of its own."""
        return between

    @abstractmethod
    def anchor(self, pair: Pair) -> Anchor: ...

    @abstractmethod
    def evidence(self, moment: Moment) -> tuple[Tensor, Evidence]:
        """A plain first guess at the answer, and the evidence for a better one."""

    def mixer(self, mixer: Mixer) -> Network:
        """As it is run on whole pictures."""
        return mixer

    def alone(self, picture: Picture, view: Tensor) -> Moment:
        """With no guides, and nothing before or after it."""
        return Moment(picture, view, (None, None), (self.no_history(view),) * 2 if self.reach else ())

    def for_size(self, size: Size) -> "Task":
        """Fitted alike, for a photograph of another size."""
        other = type(self)(replace(self.brief, size=size))
        other.adopt(self.fitted)
        return other

    def for_view(self, view: Tensor) -> "Task":
        """The same, for `evidence` from a part of a view, or from one that has been resized."""
        other = copy(self)
        other.answer_size = view.shape[-1] * self.brief.scale, view.shape[-2] * self.brief.scale
        return other

    @abstractmethod
    def expert(self, moment: Moment, guess: Tensor, evidence: Evidence, offset: Tensor) -> Tensor:
        """A teacher's offset from the guess, by what is known of this degradation. `offset` is the network's."""

    @abstractmethod
    def unexplained(self, view: Tensor, answer: Tensor) -> Tensor:
        """What is left of the view once the answer, degraded again, is taken from it."""

    @abstractmethod
    def untouched(self, moment: Moment) -> Tensor:
        """The answer that restores nothing."""

    def answer_in(self, rgb: Tensor) -> Tensor:
        """The answer that a restored picture of the answer's size holds."""
        return rgb

    def as_rgb(self, answer: Tensor, view: Tensor | float = 0) -> Tensor:
        """Roughly the picture that an answer makes of a view. It is linear, so without the view it serves offsets."""
        return answer

    def faded(self, answer: Tensor, level: float) -> Tensor:
        """The answer within a fade, through which `level` falls from 1 to 0."""
        return answer

    def compose(self, moment: Moment, answer: Tensor) -> Tensor | Tinted:
        """The output picture's pixels."""
        return answer[0]

    def no_history(self, view: Tensor) -> History:
        """A history with nothing in it. A task with a `reach` defines this and `remember`."""
        raise NotImplementedError

    def remember(self, history: History, origin: Tensor, view: Tensor, flow: Tensor) -> History:
        """Bring the history of the view `origin`, and that view itself, to the next picture."""
        raise NotImplementedError

    def grey(self, view: Tensor) -> Tensor:
        return view.mean(1, keepdim=True)

    def reliability(self, guide: Guide) -> tuple[Tensor, Tensor]:
        """At the coarse size: where a guide has anything to say, and how torn its flow is."""
        positions = flow_to_positions(guide.flow, self.coarse_size)
        valid = sample(guide.anchor.mask, positions) * inside(positions)
        pixels = positions * (constant(self.coarse_size, positions.device).view(2, 1, 1) / 2)
        across = pixels.diff(dim=3, prepend=2 * pixels[..., :1] - pixels[..., 1:2])
        down = pixels.diff(dim=2, prepend=2 * pixels[..., :1, :] - pixels[..., 1:2, :])
        across[:, 0] -= 1
        down[:, 1] -= 1
        return valid, ((across.abs() + down.abs()).sum(1, keepdim=True) + 0.03).log() / 2 + 0.5

    def coarse(self, pictures: Tensor) -> Tensor:
        """Pictures of the answer's size, at the coarse size."""
        assert size_of(pictures) == self.answer_size
        return pool(pictures, self.layout.stride)

    def constant(self, value: float, channels: int = 1) -> Tensor:
        return torch.full((1, channels, *self.coarse_size[::-1]), float(value), device=self.brief.device)


def unless_invalid(trust: Tensor, valid: Tensor) -> Tensor:
    return torch.lerp(constant(ABSENT, trust.device), trust, valid)
