"""Everything about a job that can be settled, or refused, before a frame is decoded."""

import math
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import torch

from vidssl.devices import choose_device
from vidssl.errors import VidsslError
from vidssl.jobs.choices import choose, choose_scale
from vidssl.jobs.folder import JobFolder
from vidssl.jobs.job import Job
from vidssl.jobs.saving import require_room_for_model
from vidssl.media.numbering import Pattern
from vidssl.media.output import OutputPlan
from vidssl.media.reading import open_source
from vidssl.media.source import Notice, Source
from vidssl.media.stills import list_stills
from vidssl.media.writing import plan_output
from vidssl.names import LARGEST_SCALE
from vidssl.networks.models import Model
from vidssl.progress import Progress
from vidssl.settings import Settings
from vidssl.tasks.catalogue import TASKS
from vidssl.tasks.task import Task


@dataclass(frozen=True)
class Plan:
    task: type[Task]
    settings: Settings
    device: torch.device
    source: Source
    pictures: range | None
    """None for all."""
    scale: int | None
    """None to take it from the references."""
    model: Model | None
    output: OutputPlan
    folder: JobFolder


def plan_job(job: Job, progress: Progress) -> Plan:
    task, settings, model = choose(job)
    device = _own_device(job)
    source, output = open_media(job, progress.notice)
    folder = JobFolder(output.path, job.job_folder)
    if job.refs and not list_stills(Path(job.refs)):
        raise VidsslError(f"There are no references in {job.refs}. `vidssl suggest` exports frames to make them from.")
    scale = choose_scale(job, _scale(job, source), settings, model) if task.enlarges else 1
    if job.refs and output.path.parent.resolve() == Path(job.refs).resolve() and Pattern.parse(output.path):
        raise VidsslError(f"The output frames would lie among the references in {job.refs}. Choose another -o.")
    require_room_for_model(job, folder)
    if settings.guided and not job.refs:
        progress.notice("Without --refs the model renders unguided: it has only what it learnt in training.")
    return Plan(task, settings, device, source, _pictures(job, source), scale, model, output, folder)


def open_media(job: Job, notice: Notice) -> tuple[Source, OutputPlan]:
    task = TASKS[job.task]
    source = open_source(Path(job.input), job.read, deinterlace=task.enlarges, notice=notice)
    return source, plan_output(
        source,
        Path(job.output) if job.output else None,
        job.write,
        label=task.label,
        frames=_pictures(job, source),
        colour=task.adds_colour,
        notice=notice,
        foreign=lambda output, files: JobFolder(output, job.job_folder).foreign(files),
    )


def _pictures(job: Job, source: Source) -> range | None:
    return job.frames and range(source.picture_index(job.frames[0]), source.picture_index(job.frames[1] + 1))


def _own_device(job: Job) -> torch.device:
    """With a cluster, --device is the workers'. The machine that starts the run may have none."""
    if not job.uses_cluster:
        return choose_device(job.device)
    if not all(map(find_spec, ["distributed", "cryptography"] if job.workers else ["distributed"])):
        raise VidsslError(
            "--workers and --scheduler need Dask. Install vidssl with its extra: pip install '.[cluster]'."
        )
    if job.workers:
        choose_device(job.device)
    return torch.device("cpu")


def _scale(job: Job, source: Source) -> int | None:
    """A size that is no whole multiple is rendered at the next one up, and shrunk."""
    scale = job.scale
    if job.size:
        scale = math.ceil(max(wanted / side for wanted, side in zip(job.size, source.size, strict=True)))
        if not 2 <= scale <= LARGEST_SCALE or min(job.size) < 1:
            width, height = source.size
            raise VidsslError(
                f"--size must be larger than the video's {width}x{height}, by {LARGEST_SCALE} times at most."
            )
    return scale
