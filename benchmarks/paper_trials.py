"""What the benchmarks of the papers' claims share: their sizes, and one run with a paper's preset."""

import json
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import click
import cv2
import numpy as np

from vidssl.api import Job, evaluate, restore
from vidssl.jobs.memory import keep_freed_memory
from vidssl.settings import load_settings

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
size_option = click.option(
    "--size",
    type=click.Choice(["smoke", "half-hour", "full"]),
    default="half-hour",
    help="smoke only tries the script; half-hour is what the docs report; full needs a GPU.",
)
keep_option = click.option("--keep", type=click.Path(path_type=Path), help="Keep the files in this folder, to look at.")
# On a CPU there are few steps, in which the papers' optimizers get nowhere.
SCALED_DOWN = {"net_size": "small", "optimizer": "muon", "weight_decay": 0.0, "learning_rate_drops": []}


@contextmanager
def workplace(keep):
    keep_freed_memory()
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        yield Path(mkdtemp(dir=keep))
        return
    with TemporaryDirectory() as folder:
        yield Path(folder)


def write_preset(work, preset, task, *changes):
    """A built-in preset with these changes, in a new folder for one run. Gives the file."""
    values = load_settings(preset, task).model_dump()
    values = dict(_dotted(values)) | {name: value for change in changes for name, value in _dotted(change)}
    file = Path(mkdtemp(dir=work)) / "preset.toml"
    file.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in values.items()))
    return file


def _dotted(table):
    for name, value in table.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{key}", inner) for key, inner in value.items())
        else:
            yield name, value


def careful_tcr(task):
    """The changes that give the paper's TCR the default's target, warm-up and transforms, and a λ of 1."""
    standard = load_settings("standard", task)
    tcr = standard.tcr.model_dump(include={"target", "rotation", "zoom"})
    return {"tcr": tcr | {"weight": 1.0}, "pseudo": {"warm_up": standard.pseudo.warm_up}}


def guided_presets(work, task, size):
    """By name: the default, and its network on the references alone. Only the full size has all their steps."""
    steps = {"smoke": 3, "half-hour": 300}.get(size)
    changes = {"steps": steps, "steps_growth": 0.0} if steps else {}
    return {
        f"`guided`, `{method}`": write_preset(work, "standard", task, changes, {"method": method})
        for method in ("tcr+pseudo", "augment")
    }


def timed_run(job):
    start = time.process_time()
    return restore(job), f"{time.process_time() - start:.0f}"


def photo_trial(task, preset, photos, refs, test, truth):
    """Train on some photographs and restore others. Gives their scores, and the training run's CPU seconds."""
    home = preset.parent
    trained, seconds = timed_run(Job(task, photos, refs, home / "first", preset, photos=True, frames=(0, 0)))
    tested = restore(Job(task, test, None, home / "test", preset, photos=True, model=trained.model))
    return evaluate(tested.output, truth, photos=True), seconds


def choose_references(files, share, seed, folder):
    """A random share of the files, linked into a new folder."""
    folder.mkdir()
    for place in np.random.default_rng(seed).permutation(len(files))[: round(share * len(files))]:
        (folder / files[place].name).symlink_to(files[place].resolve())
    return folder


def save(path, bgr):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.clip(np.rint(bgr), 0, 255).astype(np.uint8))
