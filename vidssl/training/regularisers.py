"""The pseudo-label paper's two baselines: losses on unlabelled tiles that need no label."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from vidssl.networks.critics import Discriminator
from vidssl.networks.evidence import Evidence
from vidssl.training.checkpoints import State
from vidssl.training.learner import Learner
from vidssl.training.pools import Pools
from vidssl.training.tiles import Tiles


class Regulariser(ABC):
    def __init__(self, learner: Learner, pools: Pools) -> None:
        self._learner, self._task, self._settings, self._rng = learner, pools.task, pools.settings, pools.rng

    @abstractmethod
    def loss(self, labelled: Tiles, unlabelled: Tiles) -> Tensor:
        """Weighted, and with gradients for the student."""

    def state_dict(self) -> State:
        return {}

    def load_state_dict(self, state: State) -> None:  # noqa: B027
        pass


class MeanTeacher(Regulariser):
    """Under different noise, the student must answer as its running average does. The learner keeps that."""

    def loss(self, labelled: Tiles, unlabelled: Tiles) -> Tensor:
        taught = self._learner.averaged_answer(self._noisy(unlabelled.evidence)).offset
        answered = self._learner.answer(self._noisy(unlabelled.evidence)).offset
        return self._settings.mean_teacher.weight * (answered - taught).square().mean()

    def _noisy(self, evidence: Evidence) -> Evidence:
        part = "fine" if evidence.fine.numel() else "coarse"
        pictures = getattr(evidence, part)
        noise = torch.randn(pictures.shape, generator=self._rng).to(pictures.device)
        return evidence._replace(**{part: pictures + self._settings.mean_teacher.noise * noise})


class Adversary(Regulariser):
    """Least-squares adversarial training: answers for unlabelled tiles must pass for references."""

    def __init__(self, learner: Learner, pools: Pools) -> None:
        super().__init__(learner, pools)
        self.critic = Discriminator().to(pools.task.brief.device)
        self._optimizer = torch.optim.Adam(
            self.critic.parameters(), pools.settings.adversarial.learning_rate, betas=(0.5, 0.999)
        )

    def loss(self, labelled: Tiles, unlabelled: Tiles) -> Tensor:
        real = labelled.base + self._task.as_rgb(labelled.label.float())
        made = unlabelled.base + self._task.as_rgb(self._learner.answer(unlabelled.evidence).offset)
        self._optimizer.zero_grad()
        (self._distance(real, 1) + self._distance(made.detach(), 0)).backward()
        self._optimizer.step()
        return self._settings.adversarial.weight * self._distance(made, 1)

    def _distance(self, pictures: Tensor, verdict: int) -> Tensor:
        verdicts: Tensor = self.critic(pictures - 0.5)
        return (verdicts - verdict).square().mean()

    def state_dict(self) -> State:
        return {"critic": self.critic.state_dict(), "optimizer": self._optimizer.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self.critic.load_state_dict(state["critic"])
        self._optimizer.load_state_dict(state["optimizer"])


REGULARISERS: dict[str, type[Regulariser]] = {"mean-teacher": MeanTeacher, "adversarial": Adversary}
