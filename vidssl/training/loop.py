"""Training on one film: the references first, then pseudo-labels and TCR beside them."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial

import torch

from vidssl.networks.guided import GuidedNet
from vidssl.networks.pretrained import Pretrained
from vidssl.overlap import sharing_cores, workers_for
from vidssl.progress import Progress, tracked
from vidssl.settings import Settings
from vidssl.tasks.footage import Footage
from vidssl.training.checkpoints import Checkpoint, Dice
from vidssl.training.curves import Curves, ErrorLog
from vidssl.training.examples import Examples
from vidssl.training.learner import Learner, shards_on
from vidssl.training.tcr import consistency_tiles, random_transform
from vidssl.training.tiles import Supply, Tiles, join_tiles

REFERENCES, PSEUDO_LABELS, TCR = "references", "pseudo-labels", "TCR"


def train(
    net: GuidedNet,
    footage: Footage,
    pictures: Sequence[int],
    settings: Settings,
    steps: int,
    progress: Progress,
    on_first_look: Callable[[GuidedNet], None] = lambda net: None,
    checkpoint: Checkpoint | None = None,
    guest: Pretrained | None = None,
) -> tuple[GuidedNet, Curves]:
    """The trained network's running average, and the error of each loss term as training went on.

    `guest` is a teacher of the user's own.
    """
    task, rng = footage.task, torch.Generator().manual_seed(settings.seed)
    threads = min(shards_on(task.brief.device), torch.get_num_threads())
    workers = min(threads, workers_for(math.prod(task.answer_size)))
    examples = Examples(footage, pictures, deepcopy(net), settings, rng, progress, guest, workers)
    with sharing_cores(threads), ThreadPoolExecutor(threads, "vidssl-train") as crew:
        learner = Learner(net, steps, settings.learning_rate, crew.map if threads > 1 else map)
        return _study(learner, examples, steps, on_first_look, checkpoint)


def _study(
    learner: Learner,
    examples: Examples,
    steps: int,
    on_first_look: Callable[[GuidedNet], None],
    checkpoint: Checkpoint | None,
) -> tuple[GuidedNet, Curves]:
    settings, rng, progress, device = examples.settings, examples.rng, examples.progress, examples.task.brief.device
    counts = _tiles_per_term(settings)
    warm_up = int(settings.pseudo.warm_up * steps) if len(counts) > 1 else steps
    labelled = Supply(examples.labelled, warm_up * settings.batch + (steps - warm_up) * counts[REFERENCES], rng)
    unlabelled = Supply(
        partial(examples.unlabelled, teacher=learner.average if settings.uses("pseudo") else None),
        (steps - warm_up) * (settings.batch - counts[REFERENCES]),
        rng,
        settings.pseudo.rounds,
        learner.average,
    )

    def draw(term: str, count: int) -> Tiles:
        tiles = (labelled if term == REFERENCES else unlabelled).draw(count)
        if term != TCR:
            return tiles
        transform = random_transform(count, examples.side, settings.tcr, settings.orientations, rng)
        return consistency_tiles(learner.averaged_answer, tiles.evidence, transform)

    weight_of = {REFERENCES: 1.0, PSEUDO_LABELS: settings.pseudo.weight, TCR: settings.tcr.weight}
    weights = torch.tensor([weight_of[term] for term, count in counts.items() for _ in range(count)], device=device)
    log, first = ErrorLog(steps), 0
    # The supplies come first, since loading them winds back the learner and the dice.
    parts: list[Supply | Learner | Dice | ErrorLog] = [labelled, unlabelled, learner, Dice(rng), log]
    if checkpoint and (saved := checkpoint.load()):
        first = saved["step"]
        for part, state in zip(parts, saved["parts"], strict=True):
            part.load_state_dict(state)
    for step in tracked(range(first, steps), progress, "Training", steps - first):
        if checkpoint and checkpoint.is_due:
            checkpoint.save({"step": step, "parts": [part.state_dict() for part in parts]})
        if step == steps // 4:
            on_first_look(learner.average)
        terms = counts if step >= warm_up else {REFERENCES: settings.batch}
        way = 0 if settings.method == "supervised" else int(torch.randint(settings.orientations, (), generator=rng))
        batch = join_tiles([draw(term, count) for term, count in terms.items()]).turned(way)
        errors = learner.step(batch, weights if step >= warm_up else None).split(list(terms.values()))
        for term, own in zip(terms, errors, strict=True):
            log.add(step, term, own)
    return learner.average, log.curves()


def _tiles_per_term(settings: Settings) -> dict[str, int]:
    counts = {REFERENCES: settings.batch}
    for term, used, share in (
        (PSEUDO_LABELS, settings.uses("pseudo"), settings.pseudo.share),
        (TCR, settings.uses("tcr"), settings.tcr.share),
    ):
        if used:
            counts[term] = max(min(int(share * settings.batch), settings.batch - 2), 1)
            counts[REFERENCES] -= counts[term]
    return counts
