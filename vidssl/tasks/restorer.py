"""A task's answer for a picture, from its networks."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from vidssl.frames import box_blur, power, resize, warp
from vidssl.networks.base import Assembly
from vidssl.networks.evidence import Answer, Evidence
from vidssl.networks.guided import GuidedNet, Painter
from vidssl.networks.inference import infer
from vidssl.networks.plain import PlainNet
from vidssl.tasks.moments import Anchor, Guide, Moment
from vidssl.tasks.task import Task

# The log odds that a guide's trust must reach for half of the painter's miss to be carried along it.
TRUST_TO_CARRY = 2


class Restorer:
    """The networks must not change while it is in use."""

    def __init__(self, task: Task, net: Assembly, flips: int = 1) -> None:
        assert isinstance(net, GuidedNet | PlainNet)
        self._task, self._flips = task, flips
        self._net = net if isinstance(net, PlainNet) else _GuidedRestorer(task, net, flips)

    def __call__(self, moment: Moment) -> Answer:
        """The whole answer, not its offset from the first guess."""
        if isinstance(self._net, _GuidedRestorer):
            return self._net(moment)
        whole, doubt = self._net.answer(moment.view, self._task.answer_size, self._flips)
        return Answer(whole, doubt + self._task.constant(0))


class _GuidedRestorer:
    def __init__(self, task: Task, net: GuidedNet, flips: int) -> None:
        self._task, self._net, self._flips = task, net, flips
        self._painter_has_learnt = bool(net.painter and net.painter.head.weight.any())
        self._misses: WeakKeyDictionary[Anchor, Tensor] = WeakKeyDictionary()

    def __call__(self, moment: Moment) -> Answer:
        task, painter = self._task, self._net.painter
        guess, evidence = task.evidence(moment)
        if painter and not any(moment.guides):
            offset, doubt = self._paint(painter, evidence)
        else:
            offset, doubt = mixed = infer(task.mixer(self._net.mixer), evidence, task.answer_size, self._flips)
            if painter and self._painter_has_learnt:
                offset, doubt = self._blend(mixed, self._paint_by_guides(painter, moment, evidence))
        return Answer(guess + offset, doubt)

    def _paint(self, painter: Painter, evidence: Evidence) -> Answer:
        return infer(painter, painter.select(evidence), self._task.answer_size, self._flips)

    def _paint_by_guides(self, painter: Painter, moment: Moment, evidence: Evidence) -> Answer:
        """What the painter misses in a reference, it also misses wherever that part of the picture has moved."""
        offset, doubt = self._paint(painter, evidence)
        odds = (evidence.coarse[:, : len(moment.guides)] - TRUST_TO_CARRY).exp()
        shares = resize(odds / (1 + odds.sum(1, keepdim=True)), self._task.answer_size)
        for guide, share in zip(moment.guides, shares.split(1, 1), strict=True):
            if guide:
                offset = offset.addcmul(warp(self._miss(painter, moment, guide), guide.flow), share)
        return Answer(offset, doubt)

    def _miss(self, painter: Painter, moment: Moment, guide: Guide) -> Tensor:
        anchor = guide.anchor
        if anchor not in self._misses:
            guess, evidence = self._task.evidence(Moment(moment.picture, anchor.view, (None, None)))
            self._misses[anchor] = (anchor.answer - guess - self._paint(painter, evidence).offset) * anchor.mask
        return self._misses[anchor]

    def _blend(self, mixed: Answer, painted: Answer) -> Answer:
        """Each counts by the inverse of its expected error."""
        share = resize(torch.sigmoid(box_blur(mixed.doubt - painted.doubt, 2)), self._task.answer_size)
        change = painted.offset - mixed.offset
        # The two err for different reasons, so their disagreement is a second opinion on the error.
        disagreement = (self._task.coarse(power(change)) + 1e-6).log()
        return Answer(mixed.offset.addcmul(change, share), (mixed.doubt + disagreement) / 2)
