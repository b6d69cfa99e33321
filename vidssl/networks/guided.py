"""The default networks: a mixer that weighs its candidates, and for colour a painter that fills in where they fail."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidssl.networks.base import Assembly, Network
from vidssl.networks.evidence import Answer, Evidence, Layout
from vidssl.networks.unet import UNet


class _GuidedNetwork(UNet, Network):
    def __init__(self, layout: Layout, inputs: tuple[int, int], outputs: int, widths: tuple[int, ...]) -> None:
        super().__init__(*inputs, outputs, layout.stride, widths)
        self.layout, self.inputs, self.reach = layout, inputs, 9 * self.multiple

    def _to_log_error(self, doubt: Tensor) -> Tensor:
        return 2 * doubt - 2 * math.log(4 * self.layout.gain)


class Mixer(_GuidedNetwork):
    """Untrained, it mixes the candidates by their trust."""

    reads_guides = True

    def __init__(self, layout: Layout) -> None:
        candidates, channels = layout.candidates, layout.channels
        fine, coarse = candidates * channels + layout.views, candidates + layout.cues
        super().__init__(layout, (fine, coarse), candidates + 2 * channels, layout.widths)

    def forward(self, evidence: Evidence) -> Answer:
        layout = self.layout
        trust, cues = evidence.coarse.split([layout.candidates, layout.cues], 1)
        outputs, doubt = self.run(evidence.fine * layout.gain, torch.cat([trust.clamp(min=-6) / 3, cues], 1))
        gates, own, residual = outputs.split([layout.candidates, layout.channels, layout.channels], 1)
        offset = mix_candidates(layout, evidence, gates, own / layout.gain) + residual / layout.gain
        return Answer(offset, self._to_log_error(doubt))


class Painter(_GuidedNetwork):
    """It sees the input alone, so it cannot lean on the guides and has to learn what things look like."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, (1, 1), layout.channels, layout.painter_widths)
        # Until it has learnt something, it has no say.
        nn.init.constant_(self.doubt[-1].get_parameter("bias"), 2)

    def select(self, evidence: Evidence) -> Evidence:
        first_view = self.layout.candidates * self.layout.channels
        return Evidence(evidence.fine[:, first_view, None], evidence.coarse[:, -1:])

    def forward(self, evidence: Evidence) -> Answer:
        offset, doubt = self.run(evidence.fine * self.layout.gain, evidence.coarse)
        return Answer(offset / self.layout.gain, self._to_log_error(doubt))


class GuidedNet(Assembly):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.mixer = Mixer(layout)
        self.painter = Painter(layout) if layout.painter_widths else None

    @property
    def student(self) -> Network:
        """Beside a painter, the mixer has nothing to gain from a few painted frames."""
        return self.painter or self.mixer


def mix_candidates(layout: Layout, evidence: Evidence, gates: Tensor | float = 0, own: Tensor | float = 0) -> Tensor:
    """Weigh the candidates, and a proposal of one's own, by their trust and the gates."""
    trust = F.interpolate(evidence.coarse[:, : layout.candidates].float(), scale_factor=layout.stride)
    odds: Tensor = (trust + 2 * gates).clamp(max=30).exp()
    first, *others = evidence.fine.split(layout.channels, 1)[: layout.candidates]
    total: Tensor = first * odds[:, :1] + own
    for offset, weight in zip(others, odds.split(1, 1)[1:], strict=True):
        total = total.addcmul_(offset, weight)
    return total / (odds.sum(1, keepdim=True) + 1)
