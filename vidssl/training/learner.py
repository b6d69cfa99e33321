"""One network being trained, with its running average."""

import copy

import torch
from torch import Tensor

from vidssl.devices import mixed_precision
from vidssl.frames import pool, power
from vidssl.networks.evidence import Evidence
from vidssl.networks.guided import GuidedNet
from vidssl.training.checkpoints import State
from vidssl.training.optimizer import Optimizer
from vidssl.training.tiles import Tiles


def tile_errors(offset: Tensor, label: Tensor) -> Tensor:
    """(N,): each tile's weighted mean squared error."""
    return (power(offset - label[:, :-1]) * label[:, -1:]).mean((1, 2, 3))


class Learner:
    def __init__(self, net: GuidedNet, steps: int, learning_rate: float) -> None:
        self.net, self._steps, self._learning_rate = net, steps, learning_rate
        self.average = copy.deepcopy(net).requires_grad_(False)
        self._optimizer = Optimizer(net.student)
        self._done = 0

    def state_dict(self) -> State:
        parts = {"net": self.net.state_dict(), "average": self.average.state_dict()}
        return parts | {"optimizer": self._optimizer.state_dict(), "done": self._done}

    def load_state_dict(self, state: State) -> None:
        self.net.load_state_dict(state["net"])
        self.average.load_state_dict(state["average"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._done = state["done"]

    def averaged_offset(self, evidence: Evidence) -> Tensor:
        with mixed_precision(evidence.fine.device):
            offset: Tensor = self.average.study(Evidence(*(part.float() for part in evidence))).offset
        return offset

    def step(self, tiles: Tiles, weights: Tensor | float = 1.0) -> Tensor:
        """Learn from a batch, and give each tile's root mean squared error."""
        tiles, layout = Tiles(*(part.float() for part in tiles)), self.net.layout
        with mixed_precision(tiles.fine.device):
            offset, doubt = self.net.study(tiles.evidence)
        # The root keeps tiles that nothing could restore from drowning out the others.
        errors = (tile_errors(offset, tiles.label) + 1e-6).sqrt()
        missed = pool(power(offset.detach() - tiles.label[:, :-1]), layout.stride) + 1e-6
        surprise = ((missed.log() - doubt).clamp(max=4).exp() + doubt) * pool(tiles.label[:, -1:], layout.stride)
        ((errors * layout.gain + surprise.mean((1, 2, 3))) * weights).mean().backward()
        self._done += 1
        rise, fall = self._done / (0.03 * self._steps + 1), (1 - (self._done - 1) / self._steps) / 0.7
        self._optimizer.step(self._learning_rate * min(rise, fall, 1))
        with torch.no_grad():
            rate = 1 / (1 + min(0.03 * self._steps, self._done / 8))
            torch._foreach_lerp_(list(self.average.student.parameters()), list(self.net.student.parameters()), rate)
        return errors.detach()
