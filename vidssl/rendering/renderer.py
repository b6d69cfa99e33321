"""The restored film, as a stream of pictures."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

import torch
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


class Renderer:
    def __init__(self, footage: Footage, net: GuidedNet, finish: Finish) -> None:
        self.footage, self.task, self.net, self.finish = footage, footage.task, net, finish

    def render(self, pictures: range) -> Generator[Rendered]:
        with sharing_cores(WORKERS), closing(in_order(self._blend, self._views(pictures), WORKERS)) as results:
            for result in results:
                if isinstance(result, Rendered):
                    fresh = result
                    yield fresh
                else:
                    yield replace(fresh, source=result, rgb=self._compose(result, fresh.answer), reference_error=None)

    def _views(self, pictures: range) -> Iterator[list[tuple[float, Moment]] | Picture]:
        """Each picture as seen from its shot, or from two in a dissolve. A repeated picture needs no new answer."""
        footage, shots = self.footage, self.footage.index.shots
        labelled = {reference.picture for reference in footage.references}
        position = pictures.start
        for shot in range(max(footage.index.shot_of(position) - 1, 0), len(shots)):
            following = footage.span(shot + 1).start if shot + 1 < len(shots) else pictures.stop
            alone = range(position, min(following, pictures.stop))
            for moment in footage.moments(shot, alone):
                index = moment.picture.index
                repeated = index > alone.start and footage.index.repeats[index] and index not in labelled
                yield moment.picture if repeated else [(1.0, moment)]
            position = max(position, alone.stop)
            end = footage.span(shot).stop
            shared = range(position, min(end, pictures.stop))
            if shared:
                for old, new in zip(footage.moments(shot, shared), footage.moments(shot + 1, shared), strict=True):
                    progress = (new.picture.index + 0.5 - following) / (end - following)
                    yield [(1 - progress, old), (progress, new)]
                position = shared.stop
            if position == pictures.stop:
                return

    def _blend(self, views: list[tuple[float, Moment]] | Picture) -> Rendered | Picture:
        if isinstance(views, Picture):
            return views
        first, *others = (self.restore(moment) for _, moment in views)
        return replace(first, rgb=first.rgb.lerp(others[0].rgb, views[1][0])) if others else first

    def _compose(self, picture: Picture, answer: Tensor) -> Tensor:
        return resize(self.task.compose(picture.rgb[None].to(answer.device), answer), self.finish.size, "bicubic")[0]

    @torch.no_grad()
    def restore(self, moment: Moment) -> Rendered:
        task, finish, picture = self.task, self.finish, moment.picture
        guess, evidence = task.evidence(moment)
        offset, doubt = infer(self.net, evidence, task.answer_size, finish.flips)
        answer = guess + offset
        reference_error = None
        if (guide := moment.guides[0]) and guide.distance == 0:
            missed = power((self._compose(picture, answer) - self._compose(picture, guide.anchor.answer))[None])
            mask = resize(guide.anchor.mask, size_of(missed))
            reference_error = float((missed * mask).sum() / (mask.sum() + 1e-6))
        answer = task.faded(moment, answer, float(self.footage.index.levels[picture.index]))
        if finish.grain:
            texture = task.unexplained(moment.view, answer)
            answer = answer + finish.grain * resize(texture - box_blur(texture, 3), task.answer_size, "bicubic")
        if finish.strength != 1:
            answer = task.untouched(moment).lerp(answer, finish.strength)
        return Rendered(picture, answer, self._compose(picture, answer), float(doubt.exp().mean()), reference_error)
