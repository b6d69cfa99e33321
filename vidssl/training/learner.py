"""One network being trained, with its running average."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.devices import mixed_precision
from vidssl.frames import box_blur, power
from vidssl.networks.evidence import Answer, Evidence
from vidssl.networks.guided import GuidedNet
from vidssl.training.checkpoints import State
from vidssl.training.optimizer import Optimizer, Spread
from vidssl.training.tiles import Tiles


def tile_errors(missed: Tensor, doubt: Tensor, terms: Tensor) -> Tensor:
    """(N,): the root mean squared error that each tile may be expected to have against the truth.

    `missed` is the squared difference from the label, at the coarse size. It counts only as far as it, and the error
    that the student expects of itself, exceed the label's. Otherwise a label that is no better than the student would
    hold the student where it was. The root keeps tiles that nothing could restore from drowning out the others.
    """
    weight, uncertainty = terms[:, :1], terms[:, 1:].square()
    nearby = box_blur(missed.detach(), 1) + 1e-12
    expected = doubt.detach().exp() + 1e-12
    credit = nearby / (nearby + uncertainty) * expected / (expected + uncertainty)
    return ((weight * (missed * credit + uncertainty)).mean((1, 2, 3)) + 1e-6).sqrt()


def shards_on(device: torch.device) -> int:
    """A CPU's threads do better with half a batch each than with a share of every small operation.

    The number does not depend on the threads, so that the result does not.
    """
    return 2 if device.type == "cpu" else 1


class Learner:
    def __init__(self, net: GuidedNet, steps: int, learning_rate: float, spread: Spread = map) -> None:
        self._spread, self._weights = spread, list[Tensor](net.student.parameters())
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

    def averaged_answer(self, evidence: Evidence) -> Answer:
        with mixed_precision(evidence.fine.device):
            return Answer(*self.average.student(Evidence(*(part.float() for part in evidence))))

    def step(self, tiles: Tiles, weights: Tensor | None = None) -> Tensor:
        """Learn from a batch, and give each tile's root mean squared difference from its label."""
        count, device = len(tiles.fine), tiles.fine.device
        weights = (torch.ones(count, device=device) if weights is None else weights) / count
        shards = zip(*(part.chunk(shards_on(device)) for part in (weights, *tiles)), strict=True)
        (total, *others), errors = zip(*self._spread(self._gradients, shards), strict=True)
        for gradients in others:
            torch._foreach_add_(total, gradients)
        self._done += 1
        rise, fall = self._done / (0.03 * self._steps + 1), (1 - (self._done - 1) / self._steps) / 0.7
        gradient_of = dict(zip(self._weights, total, strict=True))
        self._optimizer.step(gradient_of, self._learning_rate * min(rise, fall, 1), self._spread)
        with torch.no_grad():
            rate = 1 / (1 + min(0.03 * self._steps, self._done / 8))
            torch._foreach_lerp_(list(self.average.student.parameters()), self._weights, rate)
        return torch.cat(errors)

    def _gradients(self, shard: Sequence[Tensor]) -> tuple[tuple[Tensor, ...], Tensor]:
        weights, *parts = shard
        tiles, layout = Tiles(*(part.float() for part in parts)), self.net.student.layout
        with mixed_precision(tiles.fine.device):
            offset, doubt = self.net.student(tiles.evidence)
        missed = F.avg_pool2d(power(offset - tiles.label), layout.stride)
        valid, uncertainty = tiles.terms.split(1, 1)
        # Only a true label can say how wrong the student is.
        surprise = (((missed.detach() + 1e-6).log() - doubt).clamp(max=4).exp() + doubt) * valid * (uncertainty == 0)
        loss = (tile_errors(missed, doubt, tiles.terms) * layout.gain + surprise.mean((1, 2, 3))) @ weights
        return torch.autograd.grad(loss, self._weights), (missed.detach() * valid).mean((1, 2, 3)).sqrt()
