"""The networks by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from vidssl.networks.base import Assembly
from vidssl.networks.dncnn import DnCNN
from vidssl.networks.edsr import EDSR
from vidssl.networks.evidence import Layout
from vidssl.networks.guided import GuidedNet
from vidssl.networks.iizuka import Iizuka
from vidssl.networks.plain import PlainNet
from vidssl.networks.smsnet import smsnet

SHAPING_SETTINGS = "net", "net_size", "levels"


@dataclass(frozen=True)
class Design:
    """All but the task that decides the shapes of a model's weights."""

    net: str = "guided"
    net_size: str = "small"
    levels: int = 4
    scale: int = 1

    @classmethod
    def of(cls, settings: Mapping[str, Any], scale: int) -> "Design":
        return cls(**{name: settings[name] for name in SHAPING_SETTINGS if name in settings}, scale=scale)

    def build(self, layout: Layout) -> Assembly:
        builders: dict[str, Callable[[], Assembly]] = {
            "guided": lambda: GuidedNet(layout),
            "iizuka": lambda: PlainNet(Iizuka(layout, self.net_size)),
            "dncnn": lambda: PlainNet(DnCNN(layout, self.net_size)),
            "edsr": lambda: PlainNet(EDSR(layout, self.net_size, self.scale)),
            "smsnet": lambda: smsnet(layout, self.net_size, self.levels),
        }
        return builders[self.net]()


GUIDED = Design()
