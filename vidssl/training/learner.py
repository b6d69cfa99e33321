"""One network being trained, with its running average."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from vidssl.devices import mixed_precision
from vidssl.frames import box_blur, power
from vidssl.networks.base import Assembly, Network
from vidssl.networks.evidence import Answer, Evidence
from vidssl.settings import Settings
from vidssl.tasks.task import Task
from vidssl.training.checkpoints import State
from vidssl.training.losses import PlainLoss, loss_name
from vidssl.training.optimizer import Optimizer, Spread
from vidssl.training.tiles import Tiles

# The share of the steps over which a mean teacher's decay rises: 20 epochs of 90.
DECAY_RAMP = 20 / 90


@dataclass(frozen=True)
class Regime:
    """How a learner departs from the default."""

    loss: PlainLoss | None = None
    optimizer: str = "muon"
    weight_decay: float = 0
    drops: Sequence[float] = ()
    decay: float | None = None
    """Of the running average, where that is a mean teacher."""


def regime_for(settings: Settings, student: Network, task: Task) -> Regime:
    name = loss_name(settings, student)
    loss = None if name == Network.loss else PlainLoss(name, task, settings.perceptual_model)
    decay = settings.mean_teacher.decay if settings.method == "mean-teacher" else None
    return Regime(loss, settings.optimizer, settings.weight_decay, settings.learning_rate_drops, decay)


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


def shards_for(net: Assembly) -> int:
    """A CPU's threads do better with half a batch each than with a share of every small operation.

    The number does not depend on the threads, so that the result does not. Running statistics need whole batches.
    """
    return 2 if next(net.parameters()).is_cpu and not list(net.student.buffers()) else 1


class Learner:
    def __init__(
        self, net: Assembly, steps: int, learning_rate: float, spread: Spread = map, regime: Regime | None = None
    ) -> None:
        self._spread, self._weights = spread, list[Tensor](net.student.parameters())
        self.net, self._steps, self._learning_rate = net.train(), steps, learning_rate
        self._regime, self._shards = regime or Regime(), shards_for(net)
        self.average = copy.deepcopy(net).requires_grad_(False).eval()
        self._averaged = _learnt(self.average.student), _learnt(net.student)
        self._optimizer = Optimizer(net.student, self._regime.optimizer, self._regime.weight_decay)
        self._done = 0

    def state_dict(self) -> State:
        parts = {"net": self.net.state_dict(), "average": self.average.state_dict()}
        return parts | {"optimizer": self._optimizer.state_dict(), "done": self._done}

    def load_state_dict(self, state: State) -> None:
        self.net.load_state_dict(state["net"])
        self.average.load_state_dict(state["average"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._done = state["done"]

    def answer(self, evidence: Evidence) -> Answer:
        return _answer(self.net.student, evidence)

    @torch.no_grad()
    def averaged_answer(self, evidence: Evidence) -> Answer:
        return _answer(self.average.student, evidence)

    def step(self, tiles: Tiles, weights: Tensor | None = None, regularisation: Tensor | None = None) -> Tensor:
        """Learn from a batch, and give each tile's root mean squared difference from its label.

        `regularisation` is a further loss, that came of `answer`.
        """
        count, device = len(tiles.fine), tiles.fine.device
        weights = (torch.ones(count, device=device) if weights is None else weights) / count
        shards = zip(*(part.chunk(self._shards) for part in (weights, *tiles)), strict=True)
        (total, *others), errors = zip(*self._spread(self._gradients, shards), strict=True)
        if regularisation is not None:
            # The default loss is steeper than a squared error by about this much.
            steepness = 1 if self._regime.loss else self.net.student.layout.gain**2
            others.append(torch.autograd.grad(regularisation * steepness, self._weights, materialize_grads=True))
        for gradients in others:
            torch._foreach_add_(total, gradients)
        self._done += 1
        self._optimizer.step(dict(zip(self._weights, total, strict=True)), self._rate_now(), self._spread)
        with torch.no_grad():
            torch._foreach_lerp_(*self._averaged, self._forgetting_now())
        return torch.cat(errors)

    def _rate_now(self) -> float:
        through, drops = (self._done - 1) / self._steps, self._regime.drops
        fall = 0.1 ** sum(through >= drop for drop in drops) if drops else (1 - through) / 0.7
        return self._learning_rate * min(self._done / (0.03 * self._steps + 1), fall, 1)

    def _forgetting_now(self) -> float:
        if self._regime.decay is None:
            return 1 / (1 + min(0.03 * self._steps, self._done / 8))
        return 1 - self._regime.decay * min(self._done / (DECAY_RAMP * self._steps), 1)

    def _gradients(self, shard: Sequence[Tensor]) -> tuple[tuple[Tensor, ...], Tensor]:
        weights, *parts = shard
        tiles, layout = Tiles(*(part.float() for part in parts)), self.net.student.layout
        offset, doubt = self.answer(tiles.evidence)
        missed = F.avg_pool2d(power(offset - tiles.label), layout.stride)
        valid, uncertainty = tiles.terms.split(1, 1)
        # Only a true label can say how wrong the student is.
        surprise = (((missed.detach() + 1e-6).log() - doubt).clamp(max=4).exp() + doubt) * valid * (uncertainty == 0)
        plain = self._regime.loss
        errors = plain(offset, tiles) if plain else tile_errors(missed, doubt, tiles.terms) * layout.gain
        loss = (errors + surprise.mean((1, 2, 3))) @ weights
        # Labels that came of `answer` have one graph for all the shards.
        gradients = torch.autograd.grad(loss, self._weights, retain_graph=tiles.label.requires_grad)
        return gradients, (missed.detach() * valid).mean((1, 2, 3)).sqrt()


def _answer(network: Network, evidence: Evidence) -> Answer:
    with mixed_precision(evidence.fine.device):
        return Answer(*network(Evidence(*(part.float() for part in evidence))))


def _learnt(network: Network) -> list[Tensor]:
    return [*network.parameters(), *(buffer for buffer in network.buffers() if buffer.is_floating_point())]
