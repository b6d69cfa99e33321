"""A job's task, settings and network, checked against one another. Films and photographs share them."""

from pathlib import Path

import torch

from vidssl.devices import CPU
from vidssl.errors import VidsslError
from vidssl.jobs.job import Job
from vidssl.networks.base import Assembly
from vidssl.networks.designs import SHAPING_SETTINGS, Design
from vidssl.networks.models import Model, Weights, build_network, read_model, shipped_weights
from vidssl.networks.perceptual import VggFeatures
from vidssl.networks.pretrained import Pretrained
from vidssl.settings import Settings, load_settings
from vidssl.tasks.catalogue import TASKS
from vidssl.tasks.task import Task


def choose(job: Job) -> tuple[type[Task], Settings, Model | None]:
    """A model brings its network, whatever the preset says."""
    task = TASKS[job.task]
    for option in sorted({option for other in TASKS.values() for option in other.options} - set(task.options)):
        if getattr(job, option):
            raise VidsslError(f"--{option.replace('_', '-')} means nothing to {task.name}. Leave it out.")
    overrides = {"net": job.net, "method": job.method, "steps": job.steps, "seed": job.seed}
    settings = load_settings(job.preset, task.name, overrides)
    model = read_model(Path(job.model), task.name, task.layout) if job.model else None
    if model:
        design = Design.of(model.settings, model.scale)
        if job.net not in (None, design.net):
            raise VidsslError(f"{job.model} is a model of the network {design.net}, not {job.net}. Leave out --net.")
        overrides |= {name: getattr(design, name) for name in SHAPING_SETTINGS}
        settings = load_settings(job.preset, task.name, overrides)
    if settings.net not in task.nets:
        raise VidsslError(f"The network {settings.net} cannot {task.name}. Give --net one of: {', '.join(task.nets)}.")
    trains = bool(job.refs and settings.steps)
    if not (settings.guided or model or trains):
        raise VidsslError(f"The network {settings.net} has no shipped weights. Give it --steps to train, or a --model.")
    if job.teacher:
        _require_fit_teacher(Path(job.teacher), task, trains and settings.uses("pseudo"))
    if trains and settings.loss == "perceptual":
        VggFeatures(settings.perceptual_model)  # It says now, and not after the groundwork, if it cannot be had.
    return task, settings, model


def choose_scale(job: Job, asked: int | None, settings: Settings, model: Model | None) -> int | None:
    """None to take it from the references. Only the guided network can be trained on for another factor."""
    if model is None or (job.refs and settings.guided):
        return asked
    if job.scale and job.scale != model.scale:
        remedy = "give --size, or --refs" if settings.guided else "give --size, or train anew"
        raise VidsslError(f"{job.model} enlarges {model.scale} times. For another size {remedy}.")
    return model.scale


def first_network(task: type[Task], settings: Settings, scale: int, weights: Weights | None) -> Assembly:
    """From which training begins, on the CPU. `weights` are a model's."""
    if weights is None and settings.warm_start and settings.guided:
        weights = shipped_weights(task.name)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(settings.seed)
        return build_network(task.layout, weights, CPU, Design.of(settings.model_dump(), scale))


def _require_fit_teacher(path: Path, task: type[Task], has_pseudo_labels: bool) -> None:
    if not has_pseudo_labels:
        raise VidsslError("--teacher makes pseudo-labels, and this run trains on none. Leave it out.")
    if (Pretrained(path, CPU).scale > 1) != task.enlarges:
        wanted = "enlarges" if task.enlarges else "keeps the size of"
        raise VidsslError(f"{path} cannot teach {task.name}. Give a model that {wanted} its input.")
