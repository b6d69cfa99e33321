"""The training loop, which every network and method goes through."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch

from vidssl.networks.base import Assembly
from vidssl.overlap import sharing_cores
from vidssl.progress import tracked
from vidssl.training.batches import Batches
from vidssl.training.checkpoints import Checkpoint, Dice
from vidssl.training.curves import Curves, ErrorLog
from vidssl.training.learner import Learner, regime_for, shards_for
from vidssl.training.pools import Pools
from vidssl.training.regularisers import Regulariser
from vidssl.training.tiles import Supply

Look = Callable[[Assembly], None]


def study(
    net: Assembly,
    pools: Pools,
    steps: int,
    checkpoint: Checkpoint | None,
    on_first_look: Look | None = None,
    stage: str = "Training",
) -> tuple[Assembly, Curves]:
    """Train the net's student. Gives its running average, and the error of each loss term as training went on."""
    settings, threads = pools.settings, min(shards_for(net), torch.get_num_threads())
    with sharing_cores(threads), ThreadPoolExecutor(threads, "vidssl-train") as crew:
        regime = regime_for(settings, net.student, pools.task)
        learner = Learner(net, steps, settings.learning_rate, crew.map if threads > 1 else map, regime)
        batches, log, first = Batches(learner, pools, steps), ErrorLog(steps), 0
        # The supplies come first, since loading them winds back the learner and the dice.
        parts: list[Supply | Learner | Dice | ErrorLog | Regulariser] = [batches.labelled, batches.unlabelled, learner]
        parts += [Dice(pools.rng), log, *batches.regularisers]
        if checkpoint and (saved := checkpoint.load()):
            first = saved["step"]
            for part, state in zip(parts, saved["parts"], strict=True):
                part.load_state_dict(state)
        for step in tracked(range(first, steps), pools.progress, stage, steps - first):
            if checkpoint and checkpoint.is_due:
                checkpoint.save({"step": step, "parts": [part.state_dict() for part in parts]})
            if on_first_look and step == steps // 4:
                on_first_look(learner.average)
            batch = batches.draw(step)
            terms, counts = zip(*batch.counts, strict=True)
            errors = learner.step(batch.tiles, batch.weights, batch.regularisation).split(counts)
            net.student.note_errors(errors[0])
            for term, own in zip(terms, errors, strict=True):
                log.add(step, term, own)
        return learner.average, log.curves()
