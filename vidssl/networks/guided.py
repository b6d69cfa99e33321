"""The default network: a mixer that weighs its candidates, and for colour a painter that fills in where they fail."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidssl.frames import box_blur, pool, power, resize, size_of
from vidssl.networks.evidence import ABSENT, Answer, Evidence, Layout
from vidssl.networks.unet import UNet

# A painter knows its error only on what it was trained on, and is this many times worse on what is new.
PAINTER_OPTIMISM = 4


class GuidedNet(nn.Module):
    """Untrained, it mixes the candidates by their trust.

    A painter sees the input alone, so it cannot lean on the guides and has to learn what things look like.
    Where there is one, it is what a film trains: the mixer has nothing to gain from a few painted frames.
    """

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        candidates, channels = layout.candidates, layout.channels
        self._outputs = candidates, channels, channels
        fine, coarse = candidates * channels + layout.views, candidates + layout.cues
        self.mixer = UNet(fine, coarse, sum(self._outputs), layout.stride, layout.widths)
        self.painter = UNet(1, 1, channels, layout.stride, layout.painter_widths) if layout.painter_widths else None
        if self.painter:
            # Until it has learnt something, it has no say.
            nn.init.constant_(self.painter.doubt[-1].get_parameter("bias"), 2)
        self.multiple = 2 ** (max(len(layout.widths), len(layout.painter_widths)) - 1)
        """Tiles must start at a multiple of this, in coarse pixels."""
        self.reach = 9 * self.multiple
        """No coarse pixel further away than this affects the answer."""

    @property
    def student(self) -> UNet:
        return self.painter or self.mixer

    def study(self, evidence: Evidence) -> Answer:
        """The student's answer."""
        return self._paint(evidence) if self.painter else self._mix(evidence)

    def forward(self, evidence: Evidence) -> Answer:
        mixed = self._mix(evidence)
        if not self.painter:
            return mixed
        painted = self._paint(evidence)
        painter_doubt = painted.doubt + math.log(PAINTER_OPTIMISM)
        # With no guide at all, the mixer's answer is worthless whatever it believes.
        unguided = evidence.coarse[:, : self.layout.candidates].amax(1, keepdim=True) < ABSENT + 1
        share = torch.sigmoid(box_blur(mixed.doubt - painter_doubt, 1).float() + 30 * unguided)
        # The two err for different reasons, so their disagreement is a second opinion on the error.
        disagreement = (pool(power(mixed.offset - painted.offset), self.layout.stride) + 1e-6).log()
        doubt = torch.where(unguided, painter_doubt, (mixed.doubt + disagreement) / 2)
        return Answer(torch.lerp(mixed.offset, painted.offset, resize(share, size_of(mixed.offset))), doubt)

    def _mix(self, evidence: Evidence) -> Answer:
        layout = self.layout
        trust, cues = evidence.coarse.split([layout.candidates, layout.cues], 1)
        outputs, doubt = self.mixer(evidence.fine * layout.gain, torch.cat([trust.clamp(min=-6) / 3, cues], 1))
        gates, own, residual = outputs.split(self._outputs, 1)
        offset = mix_candidates(layout, evidence, gates, own / layout.gain) + residual / layout.gain
        return Answer(offset, self._to_log_error(doubt))

    def _paint(self, evidence: Evidence) -> Answer:
        layout, first_view = self.layout, self.layout.candidates * self.layout.channels
        assert self.painter is not None
        offset, doubt = self.painter(evidence.fine[:, first_view, None] * layout.gain, evidence.coarse[:, -1:])
        return Answer(offset / layout.gain, self._to_log_error(doubt))

    def _to_log_error(self, doubt: Tensor) -> Tensor:
        return 2 * doubt - 2 * math.log(4 * self.layout.gain)


def mix_candidates(layout: Layout, evidence: Evidence, gates: Tensor | float = 0, own: Tensor | float = 0) -> Tensor:
    """Weigh the candidates, and a proposal of one's own, by their trust and the gates."""
    trust = F.interpolate(evidence.coarse[:, : layout.candidates].float(), scale_factor=layout.stride)
    odds: Tensor = (trust + 2 * gates).clamp(max=30).exp()
    first, *others = evidence.fine.split(layout.channels, 1)[: layout.candidates]
    total: Tensor = first * odds[:, :1] + own
    for offset, weight in zip(others, odds.split(1, 1)[1:], strict=True):
        total = total.addcmul_(offset, weight)
    return total / (odds.sum(1, keepdim=True) + 1)
