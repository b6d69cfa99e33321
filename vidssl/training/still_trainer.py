"""Training without guides: a model's assistants, any ensemble of teachers, and then its student."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from itertools import count

import torch
from torch import nn

from vidssl.networks.base import Assembly, Network, Solo
from vidssl.networks.critics import QFCNN
from vidssl.networks.pretrained import Pretrained
from vidssl.progress import Progress
from vidssl.settings import Settings
from vidssl.training.checkpoints import Checkpoint
from vidssl.training.curves import Curves
from vidssl.training.distortions import distorted_sets
from vidssl.training.ensemble import Ensemble, Teachers
from vidssl.training.loop import Look, study
from vidssl.training.quality import QualityJudge, learn_quality
from vidssl.training.still_examples import StillExamples
from vidssl.training.stills import Stills

# The judge learns from, and takes its idea of a clean picture from, no more than so many.
MOST_JUDGED_PICTURES, MOST_CLEAN_PICTURES = 256, 64


@dataclass
class StillTrainer:
    """On pictures that stand alone. Each network that comes before the last has a checkpoint of its own."""

    stills: Stills
    settings: Settings
    steps: int
    progress: Progress
    checkpoint: Checkpoint | None = None
    guest: Pretrained | None = None

    def __post_init__(self) -> None:
        self._sittings = count(1)

    def train(self, net: Assembly, on_first_look: Look | None = None) -> tuple[Assembly, Curves]:
        settings = self.settings
        for number, band in enumerate(net.assistants, 1):
            stage = f"Training band {number} of {len(net.assistants)}"
            self._supervise(band, self.stills.seen_by(band), settings.band_steps, stage, "own")
        stills = self.stills.seen_by(net.student)
        ensemble = self._ensemble(net.student, stills) if settings.uses("pseudo") else None
        examples = StillExamples(stills, net.student, settings, self._seeded(0), self.progress, ensemble)
        return study(net, examples, self.steps, self.checkpoint, on_first_look)

    def _ensemble(self, student: Network, stills: Stills) -> Ensemble:
        """Unless everything begins anew, the student goes on from the supervised network."""
        own, loss, supervised = self.settings.ensemble, self.settings.loss, deepcopy(student)
        self._supervise(supervised, stills, own.steps, "Training on the references", loss)
        if not own.fresh:
            student.load_state_dict(supervised.state_dict())
        sets = distorted_sets(stills, own.members, self._seeded(next(self._sittings)))
        members = [deepcopy(student) for _ in sets]
        for number, (member, distorted) in enumerate(zip(members, sets, strict=True), 1):
            self._supervise(member, distorted, own.steps, f"Training teacher {number} of {len(members)}", loss)
        teachers = Teachers(stills.task, members, self.settings.flips(self.settings.pseudo.flips), self.guest)
        has_choice = self.settings.pseudo.judge == "learned" and len(members) + bool(self.guest) > 1
        return Ensemble(teachers, supervised, self._judge(teachers, stills) if has_choice else None)

    def _judge(self, teachers: Teachers, stills: Stills) -> QualityJudge:
        own, task = self.settings.ensemble, stills.task

        def learn(rng: torch.Generator, checkpoint: Checkpoint | None) -> nn.Module:
            steps = math.ceil(own.judge_steps * self.steps)
            views = stills.some_unlabelled(min(steps * own.judge_batch, MOST_JUDGED_PICTURES), rng)
            rivals = (task.as_rgb(teachers(view), view) for view in views)
            return learn_quality(rivals, len(views), own, steps, rng, self.progress)

        features = QFCNN().to(task.brief.device)
        self._once(features, learn)
        clean = stills.some_labelled(MOST_CLEAN_PICTURES, self._seeded(next(self._sittings)))
        return QualityJudge(features, (task.as_rgb(still.answer, still.view) for still in clean))

    def _supervise(self, network: Network, stills: Stills, share: float, stage: str, loss: str) -> None:
        """On the labels alone, which are augmented as the chosen method augments them."""
        method = "augment" if self.settings.turns_tiles or self.settings.method == "augment" else "supervised"
        settings, steps = self.settings.model_copy(update={"method": method, "loss": loss}), share * self.steps

        def learn(rng: torch.Generator, checkpoint: Checkpoint | None) -> nn.Module:
            examples = StillExamples(stills, network, settings, rng, self.progress)
            return study(Solo(network), examples, math.ceil(steps), checkpoint, stage=stage)[0].student

        self._once(network, learn)

    def _once(self, module: nn.Module, learn: Callable[[torch.Generator, Checkpoint | None], nn.Module]) -> None:
        """Give the module the weights that `learn` ends in, or ended in before the run was stopped."""
        number = next(self._sittings)
        checkpoint = self.checkpoint and self.checkpoint.part(number)
        saved = (checkpoint and checkpoint.load()) or {}
        if "weights" not in saved:
            saved = {"weights": learn(self._seeded(number), checkpoint).state_dict()}
            if checkpoint:
                checkpoint.save(saved)
        module.load_state_dict(saved["weights"])
        module.eval()

    def _seeded(self, sitting: int) -> torch.Generator:
        """Afresh for each, so that none depends on whether those before it were trained or recalled."""
        seed = hash((self.settings.seed, sitting))
        torch.default_generator.manual_seed(seed + 1)
        return torch.Generator().manual_seed(seed)
