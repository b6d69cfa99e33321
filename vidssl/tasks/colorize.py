"""Colour for grey, sepia or faded footage. Only chroma is predicted; the source's luma passes through."""

import math
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor

from vidssl.color import BT709
from vidssl.devices import constant
from vidssl.frames import box_blur, flow_to_positions, mix_channels, pool, quick_warp, unpool
from vidssl.media.pictures import Picture, Tinted
from vidssl.networks.base import Network
from vidssl.networks.evidence import ABSENT, Evidence, Layout, gather_evidence
from vidssl.networks.guided import HalfSizeMixer, Mixer
from vidssl.tasks.moments import Anchor, Guide, Moment, Pair
from vidssl.tasks.palette import build_palette, look_up
from vidssl.tasks.task import Brief, Task, unless_invalid

# Chroma is predicted at no more pixels than this: what 4:2:0 keeps of a 2K picture.
MOST_CHROMA_PIXELS = 1024 * 576
# In a larger picture, where to believe a reference changes slowly enough to be decided at half the chroma's size.
MOST_MIXED_PIXELS = 1600 * 900
RGB_TO_CHROMA = ((-0.11457, -0.38543, 0.5), (0.5, -0.45415, -0.04585))
CHROMA_TO_RGB = ((0.0, 1.5748), (-0.18732, -0.46812), (1.8556, 0.0))


class Colorize(Task):
    name = "colorize"
    label = "colorized"
    nets = ("guided", "iizuka")
    adds_colour = True
    interval = 8
    working_bytes = 600
    layout = Layout(
        channels=2,
        candidates=3,
        views=3,
        cues=10,
        stride=2,
        gain=12,
        widths=(24, 48, 64, 64),
        painter_widths=(16, 32, 64, 64),
    )

    def __init__(self, brief: Brief) -> None:
        super().__init__(brief)
        width, height = brief.size
        self.reduction = math.ceil(math.sqrt(width * height / MOST_CHROMA_PIXELS))
        self.answer_size = -(-width // self.reduction), -(-height // self.reduction)

    def fit(self, pairs: Iterable[Pair]) -> None:
        """Find how the grey weighs red, green and blue: film stocks and converters differ."""
        moments = torch.zeros(3, 3, dtype=torch.float64)
        for pair in pairs:
            red, green, blue = pair.target[0, :, ::4, ::4]
            grey = pair.source[0, :, ::4, ::4].mean(0)
            terms = (torch.stack([red - green, blue - green, grey - green]) * pair.mask[0, :, ::4, ::4]).flatten(1)
            moments += (terms @ terms.T).cpu() / terms.shape[1]
        usual = moments.new_tensor([BT709[0], BT709[2], -1])
        ridge = 1e-6 * torch.eye(2)
        found = usual.clone()
        found[:2] = torch.linalg.solve(moments[:2, :2] + ridge, moments[:2, 2] + ridge.double() @ usual[:2])
        # Where brightness was repainted no recipe explains the grey, and the best fit is an accident.
        explains = found @ moments @ found < 0.25 * (usual @ moments @ usual)
        plausible = found[:2].min() > -0.05 and found[:2].sum() < 1.05
        red, blue, _ = found if explains and plausible else usual
        self.adopt({"luma_weights": torch.stack([red, 1 - red - blue, blue]).float()})

    def adopt(self, fitted: Mapping[str, Tensor]) -> None:
        super().adopt(fitted)
        weights = self.fitted["luma_weights"]
        self._weights = (weights.new_tensor(self.brief.luma_weights) if self.brief.luma_weights else weights)[None]
        to_rgb = weights.new_tensor(CHROMA_TO_RGB)
        self._chroma_to_tint = to_rgb - self._weights @ to_rgb
        red, green, blue = fitted["luma_weights"].tolist()
        self._luma_weights = self.brief.luma_weights or (red, green, blue)

    def view(self, rgb: Tensor, between: Mapping[int, float]) -> Tensor:
        return pool(mix_channels(self._weights, rgb), self.reduction)

    def view_of(self, picture: Picture, between: Mapping[int, float]) -> Tensor:
        return pool(picture.luma_on(self.brief.device, self._luma_weights)[None], self.reduction)

    def anchor(self, pair: Pair) -> Anchor:
        view, mask = self.view(pair.source, {}), pool(pair.mask, self.reduction)
        chroma = pool(self.answer_in(pair.target), self.reduction)
        chroma = chroma / max(pair.level, 0.2)  # `faded` takes it down again.
        return Anchor(view, chroma, mask, view, build_palette(*map(self.coarse, (view, chroma, mask))))

    def evidence(self, moment: Moment) -> tuple[Tensor, Evidence]:
        grey = moment.view
        coarse_grey = self.coarse(grey)
        detail = grey - unpool(box_blur(coarse_grey, 1), self.layout.stride, self.answer_size)
        chromas, mismatches, trusts, cues = [], [], [], []
        found = self.constant(0, 3)
        for guide in moment.guides:
            if guide is None:
                chromas.append(grey.new_zeros(1, 2, *grey.shape[2:]))
                mismatches.append(torch.zeros_like(grey))
                trusts.append(self.constant(ABSENT))
                cues.append(self.constant(0, 4))
                continue
            chroma, mismatch, gain = self._carry(guide, grey)
            valid, tear = self.reliability(guide)
            error = (box_blur(self.coarse(mismatch.square()), 2) + 2e-5).log()
            remoteness = math.log(guide.distance + 2)
            chromas.append(chroma)
            mismatches.append(mismatch.clamp(-0.15, 0.15))
            trusts.append(unless_invalid(-1.5 - error - remoteness, valid))
            cues += [valid, tear, error / 2 + 4, self.constant(remoteness - 2.5)]
            positions = flow_to_positions(guide.flow, self.coarse_size)
            assert guide.anchor.table is not None
            found += look_up(guide.anchor.table, positions, coarse_grey / gain) / (guide.distance + 5)
        support = found[:, 2:] + 1e-9
        chromas.append(unpool(found[:, :2] / support, self.layout.stride, self.answer_size))
        trusts.append(self.constant(2 if any(moment.guides) else ABSENT))
        cues += [support.log().clamp(min=-14) / 3 + 2, coarse_grey * 4 - 2]
        evidence = gather_evidence(self.layout, [*chromas, detail, *mismatches], [*trusts, *cues])
        return torch.zeros_like(chromas[0]), evidence

    def mixer(self, mixer: Mixer) -> Network:
        return HalfSizeMixer(mixer) if math.prod(self.brief.size) > MOST_MIXED_PIXELS else mixer

    def _carry(self, guide: Guide, grey: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The reference's chroma here, how its grey differs from this, and how much brighter this picture is."""
        carried = quick_warp(torch.cat([guide.anchor.likeness, guide.anchor.answer], 1), guide.flow)
        ratios = (grey[..., ::8, ::8] + 0.02) / (carried[:, :1, ::8, ::8] + 0.02).clamp(min=0.01)
        gain = ratios.median().clamp(0.1, 10)
        return carried[:, 1:], grey - gain * carried[:, :1], gain

    def expert(self, moment: Moment, guess: Tensor, evidence: Evidence, offset: Tensor) -> Tensor:
        """The colour that the references have for this grey, near where the flow leads."""
        return evidence.fine[:, 4:6, : guess.shape[2], : guess.shape[3]]

    def unexplained(self, view: Tensor, answer: Tensor) -> Tensor:
        """Any colour agrees with the grey, unless it is too strong to exist at that brightness."""
        return (
            (answer * (1 - self._within_gamut(view, mix_channels(self._chroma_to_tint, answer))))
            .abs()
            .sum(1, keepdim=True)
        )

    def untouched(self, moment: Moment) -> Tensor:
        return pool(self.answer_in(moment.picture.rgb_on(self.brief.device)[None]), self.reduction)

    def answer_in(self, rgb: Tensor) -> Tensor:
        return mix_channels(constant(RGB_TO_CHROMA, rgb.device), rgb)

    def as_rgb(self, answer: Tensor, view: Tensor | float = 0) -> Tensor:
        return mix_channels(constant(CHROMA_TO_RGB, answer.device), answer) + view

    def faded(self, answer: Tensor, level: float) -> Tensor:
        return answer * level

    def compose(self, moment: Moment, answer: Tensor) -> Tinted:
        tint = mix_channels(self._chroma_to_tint, answer)
        tint *= self._within_gamut(moment.view, tint)
        return Tinted(moment.picture, self._luma_weights, tint[0], self.reduction)

    def _within_gamut(self, grey: Tensor, tint: Tensor) -> Tensor:
        """The share of a tint that does not clip, so that black stays black and white stays white."""
        room = grey / (1e-6 - tint.amin(1, True))
        if not self.brief.unbounded:
            room = room.minimum((1 - grey) / (tint.amax(1, True) + 1e-6))
        return room.clamp_(0, 1)
