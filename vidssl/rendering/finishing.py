"""From an answer to the picture that is written."""

from dataclasses import dataclass, replace

from torch import Tensor

from vidssl.frames import Size, box_blur, power, resize, size_of
from vidssl.media.pictures import Picture
from vidssl.rendering.inbetweens import Answered
from vidssl.tasks.moments import Moment
from vidssl.tasks.task import Task


@dataclass(frozen=True)
class Finish:
    size: Size
    strength: float = 1.0
    grain: float = 0.0
    flips: int = 1


@dataclass(frozen=True)
class Rendered:
    source: Picture
    answer: Tensor
    restored: Picture
    """On the device."""
    doubt: float
    """The mean squared error that the network expects of itself."""
    reference_error: float | None
    """On a reference's picture: the mean squared difference from it."""


def finished(task: Task, finish: Finish, moment: Moment, answered: Answered, level: float = 1) -> Rendered:
    """`level` is below 1 within a fade."""
    styled, reference_error = task.faded(answered.answer, level), None

    def composed(answer: Tensor) -> Picture:
        return replace(moment.picture, pixels=task.compose(moment, answer))

    if anchor := moment.own_reference:
        missed = power((composed(styled).rgb - composed(task.faded(anchor.answer, level)).rgb)[None])
        mask = resize(anchor.mask, size_of(missed))
        reference_error = float((missed * mask).sum() / (mask.sum() + 1e-6))
    if finish.grain:
        texture = task.unexplained(moment.view, styled)
        styled = styled + finish.grain * resize(texture - box_blur(texture, 3), task.answer_size, "bicubic")
    if finish.strength != 1:
        styled = task.untouched(moment).lerp(styled, finish.strength)
    restored = composed(styled)
    if restored.size != finish.size:
        restored = replace(restored, pixels=resize(restored.rgb[None], finish.size, "bicubic")[0])
    return Rendered(moment.picture, answered.answer, restored, answered.doubt, reference_error)
