"""Time and disk for a run, scaled up from a brief trial on this machine."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from vidssl.analysis.looks import size_within
from vidssl.frames import Size
from vidssl.jobs.disk import index_bytes, reference_bytes, track_bytes
from vidssl.jobs.excerpt import excerpt_footage
from vidssl.jobs.grouping import group_shots
from vidssl.jobs.surveying import Survey
from vidssl.media.options import WriteOptions
from vidssl.media.output import OutputPlan
from vidssl.media.sequence import SequenceSource
from vidssl.media.writing import plan_output
from vidssl.networks.base import Assembly
from vidssl.networks.models import build_network
from vidssl.rendering.finishing import Finish
from vidssl.rendering.renderer import Renderer
from vidssl.settings import Settings
from vidssl.tasks.footage import Footage
from vidssl.tasks.task import Brief, Task
from vidssl.training.learner import Learner
from vidssl.training.pools import VISITS
from vidssl.training.tiles import TilePool, label_picture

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
    whole = kind(Brief(device, source.size, scale, tracking=settings.tracking))
    pixels = TRIAL_PIXELS.get(device.type, LARGE_TRIAL_PIXELS) // scale**2
    trial = kind(Brief(device, size_within(source.size, pixels), scale, tracking=settings.tracking))
    with TemporaryDirectory(dir=survey.work, ignore_cleanup_errors=True) as work, torch.random.fork_rng([]):
        footage, net = excerpt_footage(source, trial, Path(work)), build_network(kind.layout, None, device)
        per_step = _seconds_per_step(footage, net, settings)
        # Anew, so that no flow is left over from the steps.
        footage = Footage(footage.source, footage.index, footage.references, trial, Path(work))
        per_picture = (
            _seconds_per_picture(footage, net, settings) * math.prod(source.size) / math.prod(trial.brief.size)
        )
    groups = group_shots(source, survey.index, range(len(survey.index.shots)), {}, settings)
    lessons = [settings.steps_for(round(group.frames)) for group in groups]
    steps = sum(lessons)
    training = (
        steps * per_step + sum(_teaching_in_pictures(whole, net, settings, each) for each in lessons) * per_picture
    )
    output, in_hand = _output(survey, whole), round(max(group.frames for group in groups)) * source.pictures_per_frame
    output_bytes = output.estimated_bytes(whole.answer_size)
    groundwork = index_bytes(len(source)) + len(survey.references) * reference_bytes(source.size, scale)
    rendering = int((~survey.index.repeats).sum()) * per_picture
    return Estimate(
        task=kind.name,
        size=whole.answer_size,
        steps=steps,
        training_seconds=round(training, 1),
        rendering_seconds=round(rendering, 1),
        seconds=round(survey.seconds + training + rendering, 1),
        output_bytes=output_bytes,
        scratch_bytes=groundwork + track_bytes(whole, in_hand) + output_bytes * output.joins_segments,
    )


def _seconds_per_step(footage: Footage, net: Assembly, settings: Settings) -> float:
    """The first step is slow, and goes untimed. It also warms the network up for the render's trial."""
    task, rng = footage.task, torch.Generator()
    guess, evidence = task.evidence(next(footage.moments(0, [0])))
    pool = TilePool(net.student, min(settings.tile, *task.coarse_size), settings.batch, task.brief.device)
    pool.cut(label_picture(evidence, torch.zeros_like(guess)), settings.batch, rng)
    learner, seconds = Learner(net, 1 + TIMED_STEPS, settings.learning_rate), []
    for _ in range(1 + TIMED_STEPS):
        start = time.perf_counter()
        learner.step(pool.draw(settings.batch, rng)).cpu()
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


def _seconds_per_picture(footage: Footage, net: Assembly, settings: Settings) -> float:
    renderer = Renderer(footage, net, Finish(footage.task.answer_size, flips=settings.flips(settings.render_flips)))
    start = time.perf_counter()
    count = sum(1 for _ in renderer.render(range(len(footage.source))))
    return (time.perf_counter() - start) / count


def _teaching_in_pictures(task: Task, net: Assembly, settings: Settings, steps: int) -> float:
    """The work of making the training tiles, in rendered pictures. Each needs its neighbours and its teachers."""
    tiles = TilePool(net.student, settings.tile, steps * settings.batch // VISITS, torch.device("meta")).capacity
    pictures = tiles * settings.tile**2 / math.prod(task.coarse_size)
    return max(pictures, 12) * (1 + task.reach / 4 + settings.flips(settings.pseudo.flips) / 2) if steps else 0


def _output(survey: Survey, task: Task) -> OutputPlan:
    """Planned into the scratch folder, where no name is taken, and in MKV, which holds every codec."""
    path = survey.work / ("frames" if isinstance(survey.source, SequenceSource) else "film.mkv")
    return plan_output(survey.source, path, WriteOptions(drop_tracks=True), label=task.label, colour=task.adds_colour)
