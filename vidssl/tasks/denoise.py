"""Clean, well exposed pictures from dark and noisy ones."""

import math
from collections.abc import Iterable, Mapping
from functools import partial, reduce

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.color import power_to_shoulder, shoulder_to_power
from vidssl.frames import box_blur, flow_to_positions, in_strips, inside, pool, sample, unpool, warp
from vidssl.networks.evidence import ABSENT, Evidence, Layout
from vidssl.tasks.layers import Layers
from vidssl.tasks.moments import Anchor, History, Moment, Pair
from vidssl.tasks.task import Task, unless_invalid
from vidssl.tasks.tone import Tone, fit_tone, plain_tone

# Tones go by their references' pictures, but for these two.
TYPICAL, UNCHANGED = -1, -2
# The share of a shot that a borrowed exposure must not burn out.
HIGHLIGHTS = 0.9
LONGEST_MEMORY = 12
# A change must exceed the expected noise by this ratio before it is believed.
TOLERANCE = 2.0
# A smaller difference in exposure is more likely the fault of the fitted tone than a change of light.
LEAST_EXPOSURE_CHANGE = 0.015


class Denoise(Task):
    """Works at the references' exposure or, to keep the source's, at a plain multiple of that."""

    name = "denoise"
    label = "denoised"
    nets = ("guided", "dncnn", "smsnet")
    options = ("keep_exposure", "grain")
    reach = 6
    small_pool_bytes = (200 * 2**20, 100 * 2**20)
    layout = Layout(channels=3, candidates=4, views=3, cues=18, stride=2, gain=16, widths=(40, 64, 80))

    @property
    def noise(self) -> float:
        return self._noise

    def fit(self, pairs: Iterable[Pair]) -> None:
        tones, gains, noises, stride = {}, [], [], self.layout.stride
        for pair in pairs:
            dark, clean = self._exposable(pair.source), self._exposable(pair.target)
            tone = tones[pair.picture] = fit_tone(dark, clean, pair.mask)
            gains.append(((clean * pair.mask).sum() + 1e-3) / ((dark * pair.mask).sum() + 1e-3))
            grain = pool(self.grey(tone(dark) - clean), stride)
            # Black bars and burnt-out areas have no noise to measure.
            live = pool(pair.mask, stride) * (box_blur(grain.abs(), 2) > 1e-3)
            noises.append((((grain - box_blur(grain, 2)).abs() * live).sum() / (live.sum() + 1)) * 1.3)
        gain, typical = torch.stack(gains).cpu().median(0)
        gain = gain.clamp(0.1, 100)
        if self.brief.unrelated:
            # One photograph's curve says little about the next, so all get a plain gain and the network does the rest.
            tone = plain_tone(self.brief.device, float(gain))
        else:
            tone = list(tones.values())[int(typical)]
            self.looks |= {picture: each.table for picture, each in tones.items()}
        self.adopt({"tone": tone.table, "gain": gain, "noise": torch.stack(noises).median()})

    def adopt(self, fitted: Mapping[str, Tensor]) -> None:
        super().adopt(fitted)
        self.looks |= {TYPICAL: self.fitted["tone"], UNCHANGED: plain_tone(self.brief.device).table}
        self._noise = max(float(fitted["noise"]), 1e-3)

    def _exposable(self, rgb: Tensor) -> Tensor:
        return shoulder_to_power(rgb) if self.brief.unbounded else rgb

    def view(self, rgb: Tensor, between: Mapping[int, float]) -> Tensor:
        return in_strips(partial(self._toned, between=between), rgb)

    def _toned(self, rgb: Tensor, between: Mapping[int, float]) -> Tensor:
        rgb = self._exposable(rgb)
        if self.brief.keep_exposure:
            return rgb * self.fitted["gain"]
        first, *others = (Tone(self.looks[key])(rgb).mul_(weight) for key, weight in (between or {TYPICAL: 1}).items())
        return reduce(Tensor.add_, others, first)

    def borrow(self, between: Mapping[int, float], thumbnails: Tensor) -> Mapping[int, float]:
        """Another shot's exposure may be far too much for this one. Take no more than leaves its highlights whole."""
        own, toned = (float(x.amax(1).quantile(HIGHLIGHTS)) for x in (thumbnails, self.view(thumbnails, between)))
        if toned <= 1:
            return between
        share = (1 - own) / (toned - own)
        return {key: weight * share for key, weight in (between or {TYPICAL: 1}).items()} | {UNCHANGED: 1 - share}

    def anchor(self, pair: Pair) -> Anchor:
        view = self.view(pair.source, {} if self.brief.unrelated else {pair.picture: 1})
        clean, mask = self._exposable(pair.target), pair.mask
        if self.brief.keep_exposure:
            # What the long exposure burnt out is still there in the source.
            mask = mask if self.brief.unbounded else mask * (clean.amax(1, keepdim=True) < 0.99)
            clean = fit_tone(clean, view, mask)(clean)
        clean = torch.lerp(view, clean, mask)
        return Anchor(view.half(), clean, mask, clean)  # Nothing here works with the view again.

    def no_history(self, view: Tensor) -> History:
        return History(view, self.constant(0))

    def remember(self, history: History, origin: Tensor, view: Tensor, flow: Tensor) -> History:
        """A Kalman filter for each pixel: a running mean, and how many pictures' worth of noise it has averaged."""
        count = history.support + 1
        mean = torch.lerp(history.estimate, origin, unpool(1 / count, self.layout.stride, self.answer_size))
        mean = warp(mean, flow, "bicubic")
        positions = flow_to_positions(flow, self.coarse_size)
        variance = 1 / sample(count, positions)
        change = box_blur(self.coarse(self.grey(mean - view)).square(), 2) / self._noise**2
        surprise = (change - TOLERANCE * (1 + variance)).clamp(min=0)
        return History(mean, (inside(positions) / (variance + surprise)).clamp(max=LONGEST_MEMORY))

    def evidence(self, moment: Moment) -> tuple[Tensor, Evidence]:
        view, stride = moment.view, self.layout.stride
        past, future = (history.estimate for history in moment.histories)
        counts = [history.support for history in moment.histories]
        total = 1 + counts[0] + counts[1]
        fused = view.clone()
        for estimate, count in zip((past, future), counts, strict=True):
            fused.addcmul_(estimate - view, unpool(count / total, stride, self.answer_size))
        coarse_fused, fine = self.coarse(fused), Layers(self.layout, view)
        # Two ways to go back on the temporal mean: towards this picture alone, and towards one side.
        fine.add(view - fused)
        fine.add((past - future).div_(2))
        trusts = [self.constant(-3), self.constant(-3)]
        cues = [(count + 0.3).log() for count in counts]
        cues += [total.rsqrt() * self._noise * 80, self.constant(math.log(self._noise) + 4), coarse_fused * 4 - 2]
        floor = self._noise**2 / total + 1e-5
        for guide in moment.guides:
            if guide is None:
                fine.add(torch.zeros_like(view))
                trusts.append(self.constant(ABSENT))
                cues.append(self.constant(0, 4))
                continue
            offset = _exposed_like(warp(guide.anchor.answer, guide.flow, "bicubic"), fused).sub_(fused)
            valid, tear = self.reliability(guide)
            error = (box_blur(self.coarse(self.grey(offset)).square(), 2) / floor + 0.5).log()
            fine.add(offset.clamp_(-0.25, 0.25))
            del offset
            trusts.append(unless_invalid(2 - 2 * error, valid).clamp(min=ABSENT))
            cues += [valid, tear, error - 1, self.constant(math.log(guide.distance + 2) - 2.5)]
        smooth = box_blur(coarse_fused, 1)
        fine.add(unpool(-smooth, stride, self.answer_size).add_(fused))
        cues.append((smooth - box_blur(smooth, 2)) * 30)
        return fused, Evidence(fine.whole(), torch.cat([*trusts, *cues], 1))

    def expert(self, moment: Moment, guess: Tensor, evidence: Evidence, offset: Tensor) -> Tensor:
        """The network's fine detail over the broad shading of the temporal mean, which has no bias."""
        return offset - box_blur(box_blur(offset, 3), 3)

    def unexplained(self, view: Tensor, answer: Tensor) -> Tensor:
        return view - answer

    def untouched(self, moment: Moment) -> Tensor:
        return moment.view

    def compose(self, moment: Moment, answer: Tensor) -> Tensor:
        exposed = answer / self.fitted["gain"] if self.brief.keep_exposure else answer
        return (power_to_shoulder(exposed) if self.brief.unbounded else exposed)[0]


def _exposed_like(carried: Tensor, view: Tensor) -> Tensor:
    """Lights flicker, shots fade, and two references seldom have the same exposure."""
    seen, known = (box_blur(picture[..., ::6, ::6], 1).clamp(min=0) + 0.02 for picture in (view, carried))
    change = (seen / known).flatten(2).median(2).values.log()
    return carried.mul_(F.softshrink(change, LEAST_EXPOSURE_CHANGE).exp()[..., None, None])
