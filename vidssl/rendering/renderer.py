"""The restored film, as a stream of pictures."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass

from torch import Tensor

from vidssl.frames import Size, box_blur, power, resize, size_of
from vidssl.media.source import Picture
from vidssl.networks.guided import GuidedNet
from vidssl.networks.inference import infer
from vidssl.rendering.overlap import in_order, sharing_cores
from vidssl.tasks.footage import Footage
from vidssl.tasks.task import Moment

WORKERS = 2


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
    rgb: Tensor
    """(3, H, W), on the device."""
    doubt: float
    """The mean squared error that the network expects of itself."""
    reference_error: float | None
    """On a reference's picture: the mean squared difference from it."""


@dataclass(frozen=True)
class _Order:
    """One picture to render."""

    moment: Moment
    shot: int
    dissolving_into: tuple[Moment, float] | None = None
    """The same picture as part of the next shot, and that shot's share of it."""
    repeats: bool = False


class Renderer:
    def __init__(self, footage: Footage, net: GuidedNet | Mapping[int, GuidedNet], finish: Finish) -> None:
        """`net` serves every shot, or is a network for each shot that will be rendered."""
        self.footage, self.task, self.finish = footage, footage.task, finish
        self._nets = net if isinstance(net, Mapping) else dict.fromkeys(range(len(footage.index.shots)), net)

    def render(self, pictures: range) -> Generator[Rendered]:
        with sharing_cores(WORKERS), closing(in_order(self._fulfil, self._orders(pictures), WORKERS)) as results:
            for result in results:
                if isinstance(result, Rendered):
                    fresh = result
                    yield fresh
                else:
                    yield self._finished(result, fresh.answer, fresh.doubt)

    def _orders(self, pictures: range) -> Iterator[_Order]:
        footage, shots = self.footage, self.footage.index.shots
        position = pictures.start
        for shot in range(max(footage.index.shot_of(position) - 1, 0), len(shots)):
            following = footage.span(shot + 1).start if shot + 1 < len(shots) else pictures.stop
            alone = range(position, min(following, pictures.stop))
            for moment in footage.moments(shot, alone):
                index = moment.picture.index
                yield _Order(moment, shot, repeats=index > alone.start and bool(footage.index.repeats[index]))
            position = max(position, alone.stop)
            end = footage.span(shot).stop
            if shared := range(position, min(end, pictures.stop)):
                for old, new in zip(footage.moments(shot, shared), footage.moments(shot + 1, shared), strict=True):
                    yield _Order(old, shot, (new, (new.picture.index + 0.5 - following) / (end - following)))
                position = shared.stop
            if position == pictures.stop:
                return

    def _fulfil(self, order: _Order) -> Rendered | Moment:
        """A repeated picture is handed back, to be given the answer of the one before it."""
        if order.repeats:
            return order.moment
        answer, doubt = self._answer(order.moment, order.shot)
        if order.dissolving_into:
            moment, share = order.dissolving_into
            answer = answer.lerp(self._answer(moment, order.shot + 1)[0], share)
        return self._finished(order.moment, answer, doubt)

    def restore(self, moment: Moment) -> Rendered:
        return self._finished(moment, *self._answer(moment, self.footage.index.shot_of(moment.picture.index)))

    def _answer(self, moment: Moment, shot: int) -> tuple[Tensor, float]:
        guess, evidence = self.task.evidence(moment)
        offset, doubt = infer(self._nets[shot], evidence, self.task.answer_size, self.finish.flips)
        return guess + offset, float(doubt.exp().mean())

    def _finished(self, moment: Moment, answer: Tensor, doubt: float) -> Rendered:
        task, finish, picture = self.task, self.finish, moment.picture
        rgb, reference_error = picture.rgb[None].to(answer.device), None
        level = float(self.footage.index.levels[picture.index])
        styled = task.faded(answer, level)
        if (guide := moment.guides[0]) and guide.distance == 0:
            missed = power(task.compose(rgb, styled) - task.compose(rgb, task.faded(guide.anchor.answer, level)))
            mask = resize(guide.anchor.mask, size_of(missed))
            reference_error = float((missed * mask).sum() / (mask.sum() + 1e-6))
        if finish.grain:
            texture = task.unexplained(moment.view, styled)
            styled = styled + finish.grain * resize(texture - box_blur(texture, 3), task.answer_size, "bicubic")
        if finish.strength != 1:
            styled = task.untouched(moment).lerp(styled, finish.strength)
        restored = resize(task.compose(rgb, styled), finish.size, "bicubic")[0]
        return Rendered(picture, answer, restored, doubt, reference_error)
