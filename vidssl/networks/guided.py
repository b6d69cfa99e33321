"""The default networks: a mixer that weighs its candidates, and for colour a painter that fills in where they fail."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidssl.frames import in_strips, pad_to_multiple, pool, size_of, unpool
from vidssl.networks.base import Assembly, Network
from vidssl.networks.evidence import LARGEST_DOUBT, Answer, Evidence, Layout
from vidssl.networks.unet import UNet


class _GuidedNetwork(UNet, Network):
    def __init__(self, layout: Layout, inputs: tuple[int, int], outputs: int, widths: tuple[int, ...]) -> None:
        super().__init__(*inputs, outputs, layout.stride, widths)
        self.layout, self.inputs, self.reach = layout, inputs, 9 * self.multiple

    def log_error(self, features: Tensor) -> Tensor:
        return (2 * self.read_doubt(features) - 2 * math.log(4 * self.layout.gain)).clamp(max=LARGEST_DOUBT)


class Mixer(_GuidedNetwork):
    """Untrained, it mixes the candidates by their trust."""

    reads_guides = True

    def __init__(self, layout: Layout) -> None:
        candidates, channels = layout.candidates, layout.channels
        fine, coarse = candidates * channels + layout.views, candidates + layout.cues
        super().__init__(layout, (fine, coarse), candidates + 2 * channels, layout.widths)

    def forward(self, evidence: Evidence) -> Answer:
        def mix(fine: Tensor, coarse: Tensor, features: Tensor) -> Tensor:
            return self.mix(Evidence(fine, coarse), self.outputs(features))

        features = self.study(evidence)
        return Answer(in_strips(mix, *evidence, features), self.log_error(features))

    def study(self, evidence: Evidence) -> Tensor:
        trust, cues = evidence.coarse.split([self.layout.candidates, self.layout.cues], 1)
        return self.features(evidence.fine, torch.cat([trust.clamp(min=-6) / 3, cues], 1), self.layout.gain)

    def mix(self, evidence: Evidence, outputs: Tensor) -> Tensor:
        layout = self.layout
        gates, own, residual = outputs.split([layout.candidates, layout.channels, layout.channels], 1)
        return mix_candidates(layout, evidence, gates, own / layout.gain).add(residual, alpha=1 / layout.gain)


class HalfSizeMixer(Network):
    """A mixer that decides at half the size, in a third of the time. The candidates keep all their detail."""

    def __init__(self, mixer: Mixer) -> None:
        super().__init__()
        self.mixer, self.layout = mixer, mixer.layout
        self.multiple, self.reach = 2 * mixer.multiple, 2 * mixer.reach

    def forward(self, evidence: Evidence) -> Answer:
        fine, coarse = (pool(part, 2) for part in evidence)
        features = self.mixer.study(Evidence(pad_to_multiple(fine, self.layout.stride), coarse))
        outputs = unpool(self.mixer.outputs(features), 2, size_of(evidence.fine))
        rough = torch.cat([coarse[:, : self.layout.candidates], self.mixer.log_error(features)], 1)
        trust, doubt = unpool(rough, 2, size_of(evidence.coarse)).split([self.layout.candidates, 1], 1)
        return Answer(self.mixer.mix(Evidence(evidence.fine, trust), outputs), doubt)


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
        features = self.features(*evidence, self.layout.gain)
        return Answer(self.outputs(features) / self.layout.gain, self.log_error(features))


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
    first, *others = evidence.fine[:, : layout.candidates * layout.channels].float().split(layout.channels, 1)
    total: Tensor = first * odds[:, :1] + own
    for offset, weight in zip(others, odds.split(1, 1)[1:], strict=True):
        total = total.addcmul_(offset, weight)
    return total / (odds.sum(1, keepdim=True) + 1)
