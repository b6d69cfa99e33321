"""Training on one film."""

from collections.abc import Sequence
from copy import deepcopy

import torch

from vidssl.networks.base import Assembly
from vidssl.networks.pretrained import Pretrained
from vidssl.progress import Progress
from vidssl.settings import Settings
from vidssl.tasks.footage import Footage
from vidssl.training.checkpoints import Checkpoint
from vidssl.training.curves import Curves
from vidssl.training.examples import Examples
from vidssl.training.loop import Look, study


def train(
    net: Assembly,
    footage: Footage,
    pictures: Sequence[int],
    settings: Settings,
    steps: int,
    progress: Progress,
    on_first_look: Look | None = None,
    checkpoint: Checkpoint | None = None,
    guest: Pretrained | None = None,
) -> tuple[Assembly, Curves]:
    """The trained network's running average, and the error of each loss term as training went on.

    `guest` is a teacher of the user's own.
    """
    if not settings.guided:
        # The default starts sooner without these.
        from vidssl.training.still_trainer import StillTrainer
        from vidssl.training.stills import stills_of

        trainer = StillTrainer(stills_of(footage, pictures), settings, steps, progress, checkpoint, guest)
        return trainer.train(net, on_first_look)
    rng = torch.Generator().manual_seed(settings.seed)
    examples = Examples(footage, pictures, deepcopy(net), settings, rng, progress, guest)
    return study(net, examples, steps, checkpoint, on_first_look)
