"""Time and disk for a run, scaled up from a brief trial on this machine."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from vidssl.analysis.looks import size_within
from vidssl.frames import Size
from vidssl.jobs.excerpt import excerpt_footage
from vidssl.jobs.folder import scratch_bytes
from vidssl.jobs.surveying import Survey
from vidssl.media.options import WriteOptions
from vidssl.media.sequence import SequenceSource
from vidssl.media.writing import plan_output
from vidssl.networks.guided import GuidedNet
from vidssl.networks.models import build_network
from vidssl.rendering.renderer import Finish, Renderer
from vidssl.settings import Settings
from vidssl.tasks.footage import Footage
from vidssl.tasks.task import Brief, Task
from vidssl.training.examples import VISITS
from vidssl.training.learner import Learner
from vidssl.training.tiles import TilePool

# Of the trial's output. An accelerator shows its speed only on large pictures.
TRIAL_PIXELS = {"cpu": 640 * 360}
LARGE_TRIAL_PIXELS = 1920 * 1080
TIMED_STEPS = 2


@dataclass(frozen=True)
class Estimate:
    task: str
    size: Size
    """Of the output."""
    steps: int
    training_seconds: float
    rendering_seconds: float
    seconds: float
    """The whole run, indexing and placing included."""
    output_bytes: int
    scratch_bytes: int
    """In the job folder, for as long as the run lasts."""


def estimate(survey: Survey, kind: type[Task], settings: Settings, scale: int, device: torch.device) -> Estimate:
    source, scale = survey.source, scale if kind.enlarges else 1
    whole = kind(Brief(device, source.size, scale))
    pixels = TRIAL_PIXELS.get(device.type, LARGE_TRIAL_PIXELS) // scale**2
    trial = kind(Brief(device, size_within(source.size, pixels), scale))
    with TemporaryDirectory(dir=survey.work, ignore_cleanup_errors=True) as work, torch.random.fork_rng([]):
        footage, net = excerpt_footage(source, trial, Path(work)), build_network(kind.layout, None, device)
        per_step = _seconds_per_step(footage, net, settings)
        # Anew, so that no flow is left over from the steps.
        footage = Footage(footage.source, footage.index, footage.references, trial, Path(work))
        per_picture = (
            _seconds_per_picture(footage, net, settings) * math.prod(source.size) / math.prod(trial.brief.size)
        )
    steps = settings.steps_for(len(source) // source.pictures_per_frame)
    training = steps * per_step + _teaching_in_pictures(whole, settings, steps) * per_picture
    rendering = int((~survey.index.repeats).sum()) * per_picture
    return Estimate(
        task=kind.name,
        size=whole.answer_size,
        steps=steps,
        training_seconds=round(training, 1),
        rendering_seconds=round(rendering, 1),
        seconds=round(survey.seconds + training + rendering, 1),
        output_bytes=_output_bytes(survey, whole),
        scratch_bytes=_index_bytes(survey) + scratch_bytes(whole, len(survey.references), len(source)),
    )


def _seconds_per_step(footage: Footage, net: GuidedNet, settings: Settings) -> float:
    """The first step is slow, and goes untimed. It also warms the network up for the render's trial."""
    task, rng = footage.task, torch.Generator()
    guess, evidence = task.evidence(next(footage.moments(0, [0])))
    pool = TilePool(task.layout, min(settings.tile, *task.coarse_size), settings.batch, task.brief.device)
    pool.cut(evidence, torch.zeros_like(guess), torch.ones_like(guess[:, :1]), settings.batch, rng)
    learner, seconds = Learner(net, 1 + TIMED_STEPS, settings.learning_rate), []
    for _ in range(1 + TIMED_STEPS):
        start = time.perf_counter()
        learner.step(pool.draw(settings.batch, rng)).cpu()
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


def _seconds_per_picture(footage: Footage, net: GuidedNet, settings: Settings) -> float:
    renderer = Renderer(footage, net, Finish(footage.task.answer_size, flips=settings.flips(settings.render_flips)))
    start = time.perf_counter()
    count = sum(1 for _ in renderer.render(range(len(footage.source))))
    return (time.perf_counter() - start) / count


def _teaching_in_pictures(task: Task, settings: Settings, steps: int) -> float:
    """The work of making the training tiles, in rendered pictures. Each needs its neighbours and its teachers."""
    tiles = TilePool(task.layout, settings.tile, steps * settings.batch // VISITS, torch.device("meta")).capacity
    pictures = tiles * settings.tile**2 / math.prod(task.coarse_size)
    return max(pictures, 12) * (1 + task.reach / 4 + settings.flips(settings.pseudo.flips) / 2) if steps else 0


def _output_bytes(survey: Survey, task: Task) -> int:
    """Planned into the scratch folder, where no name is taken, and in MKV, which holds every codec."""
    path = survey.work / ("frames" if isinstance(survey.source, SequenceSource) else "film.mkv")
    plan = plan_output(survey.source, path, WriteOptions(drop_tracks=True), label=task.label, colour=task.adds_colour)
    return plan.estimated_bytes(task.answer_size)


def _index_bytes(survey: Survey) -> int:
    return sum(file.stat().st_size for file in survey.work.iterdir() if file.is_file())
