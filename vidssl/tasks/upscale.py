"""Detail for small pictures, from large stills. The video keeps its own grade."""

import math
from collections.abc import Iterable, Mapping
from itertools import islice

import torch
from torch import Tensor

from vidssl.frames import box_blur, in_strips, pool, power, resize, size_of, unpool, warp
from vidssl.networks.evidence import ABSENT, Evidence, Layout
from vidssl.tasks.layers import Layers
from vidssl.tasks.moments import Anchor, History, Moment, Pair
from vidssl.tasks.shrinking import fit_taps, shrink
from vidssl.tasks.task import Task, unless_invalid
from vidssl.tasks.tone import fit_tone

# One film has one filter, and a few references pin it down.
MOST_FITTED_REFERENCES = 8
# The squared mismatch at which half of what earlier pictures showed is forgotten.
FORGETTING = 1e-2
# Enlarging blurs a correction, so it is overdone.
OVERCORRECTION = 0.5


class Upscale(Task):
    """The evidence is at the output's size whatever the factor, so one network serves every factor."""

    name = "upscale"
    label = "upscaled"
    nets = ("guided", "edsr")
    enlarges = True
    options = ("scale", "size", "grain")
    reach = 4
    working_bytes = 170
    layout = Layout(channels=3, candidates=2, views=5, cues=22, stride=4, gain=16, widths=(56, 64, 64))

    def fit(self, pairs: Iterable[Pair]) -> None:
        triples = ((self._regrade(pair), pair.source, pair.mask) for pair in islice(pairs, MOST_FITTED_REFERENCES))
        self.adopt({"taps": fit_taps(triples, self.brief.scale)})

    def adopt(self, fitted: Mapping[str, Tensor]) -> None:
        super().adopt(fitted)
        self._taps = fitted["taps"].tolist()

    def _regrade(self, pair: Pair) -> Tensor:
        """The still with the video's colour and, from a few pixels up, its light."""
        scale = self.brief.scale
        mask = pool(pair.mask, scale)
        still = in_strips(fit_tone(pool(pair.target, scale), pair.source, mask), pair.target)
        weighted = torch.cat([(pair.source - pool(still, scale)) * mask, mask], 1)
        difference, weight = box_blur(box_blur(weighted, 6), 6).split(3, 1)
        still += resize(difference / (weight + 1e-4), size_of(still))
        return torch.lerp(self._enlarge(pair.source), still, pair.mask)

    def _enlarge(self, small: Tensor) -> Tensor:
        width, height = size_of(small)
        return resize(small, (width * self.brief.scale, height * self.brief.scale), "bicubic")

    def view(self, rgb: Tensor, between: Mapping[int, float]) -> Tensor:
        return rgb

    def anchor(self, pair: Pair) -> Anchor:
        still = self._regrade(pair)
        return Anchor(pair.source, still, pair.mask, shrink(still, self._taps))

    def no_history(self, view: Tensor) -> History:
        grey = self.grey(view)
        return History(self._enlarge(grey), torch.zeros_like(grey))

    def remember(self, history: History, origin: Tensor, view: Tensor, flow: Tensor) -> History:
        """A large grey picture, corrected by each small one in turn. As things move, each samples it anew."""
        carried = warp(history.estimate, flow, "bicubic")
        grey, carried_small = self.grey(view), shrink(carried, self._taps)
        mismatch = grey - carried_small
        kept = 1 / (1 + box_blur(mismatch.square(), 1) / FORGETTING)
        detail = carried.sub_(self._enlarge(carried_small))
        estimate = self._enlarge(grey + OVERCORRECTION * kept * mismatch).addcmul_(
            detail, resize(kept, self.answer_size)
        )
        return History(estimate, 1 / (1 - kept + 1e-3))

    def evidence(self, moment: Moment) -> tuple[Tensor, Evidence]:
        view = moment.view
        enlarged = self._enlarge(view)
        past, future = (history.estimate for history in moment.histories)
        remembered = (past + future) / 2 - self.grey(enlarged)
        fine, trusts = Layers(self.layout, enlarged), []
        cues = [resize(history.support + 0.1, self.coarse_size).log() / 2 - 1 for history in moment.histories]
        for guide in moment.guides:
            if guide is None:
                fine.add(torch.zeros_like(enlarged))
                trusts.append(self.constant(ABSENT))
                cues.append(self.constant(0, 7))
                continue
            carried = warp(guide.anchor.answer, guide.flow, "bicubic")
            carried_small = shrink(carried, self._taps)
            # Only what the small picture cannot hold is taken from the still.
            fine.add(carried.sub_(self._enlarge(carried_small)).sub_(remembered))
            mismatch = resize(view - carried_small, self.coarse_size)
            valid, tear = self.reliability(guide)
            error = (box_blur(power(mismatch - box_blur(mismatch, 1)), 1) + 2e-6).log()
            remoteness = self.constant(math.log(guide.distance + 2) - 2.5)
            trusts.append(unless_invalid(-9 - error - remoteness / 2, valid))
            cues += [valid, tear, error / 2 + 5, remoteness, (mismatch * 40).clamp(-3, 3)]
        small = resize(view, self.coarse_size)
        smooth = box_blur(small, 1)
        fine.add(enlarged - unpool(smooth, self.layout.stride, size_of(enlarged)))
        fine.add(remembered * 2)
        fine.add(past - future)
        cues += [small * 4 - 2, (small - smooth) * 16]
        return enlarged + remembered, Evidence(fine.whole(), torch.cat([*trusts, *cues], 1))

    def expert(self, moment: Moment, guess: Tensor, evidence: Evidence, offset: Tensor) -> Tensor:
        """The network's answer, corrected so that the fitted filter shrinks it to the input."""
        return offset + self._enlarge(self.unexplained(moment.view, guess + offset))

    def unexplained(self, view: Tensor, answer: Tensor) -> Tensor:
        return view - shrink(answer, self._taps)

    def untouched(self, moment: Moment) -> Tensor:
        return self._enlarge(moment.view)
