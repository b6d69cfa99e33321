"""What the unlabelled frames add: the default method beside references alone, and beside itself with a part removed.

Each run has one core. `augment, equal time` gets as many more steps as the default took longer for the same seed.
"""

import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import click
import cv2
import numpy as np
import torch
from cases import Case, lay_out
from clips import read_pictures
from recipes import RECIPES
from vidssl_cli.values import picture_size

from vidssl.api import Job, WriteOptions, inspect, restore
from vidssl.jobs.memory import keep_freed_memory
from vidssl.settings import load_settings

DEFAULT, AUGMENT, EQUAL_TIME = "default", "augment", "augment, equal time"
VARIANTS = {
    DEFAULT: "",
    AUGMENT: 'method = "augment"',
    EQUAL_TIME: 'method = "augment"',
    "no TCR": 'method = "pseudo"',
    "no pseudo-labels": 'method = "tcr"',
    "random judge": 'pseudo = { judge = "random" }',
}
PAPERS = {
    DEFAULT: "",
    "L2 loss": 'loss = "l2"',
    "L1 + SSIM loss": 'loss = "l1+ssim"',
    "the paper's λ and transforms": 'tcr = { weight = 10.0, rotation = 45.0, zoom = 0.1, target = "student" }',
    "mean teacher": 'method = "mean-teacher"',
    "adversarial": 'method = "adversarial"',
}


def trial(case, folder, variant, seed, steps):
    """The seconds of training, and each frame's mean squared error."""
    work = Path(mkdtemp(dir=folder))
    (work / "preset.toml").write_text(f"[tasks.{case.task}]\n{(VARIANTS | PAPERS)[variant]}\n")
    job = partial(Job, case.task, folder / "input.mkv", folder / "refs", work / "out.mkv", work / "preset.toml")
    result = restore(job(steps=steps, seed=seed, write=WriteOptions(codec="ffv1")))
    pairs = zip(read_pictures(result.output), read_pictures(folder / "truth.mkv"), strict=True)
    return result.seconds["train"], [float(np.mean((made.astype(np.float32) - true) ** 2)) for made, true in pairs]


def trials(variants, share, case, folder, seed):
    keep_freed_memory()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    steps, outcomes = round(share * load_settings("standard", case.task).steps), {}
    if not seed:
        trial(case, folder, DEFAULT, seed, 4)  # What is loaded on first use must not count as training.
    for variant in variants:
        more = outcomes[DEFAULT][0] / outcomes[AUGMENT][0] if variant == EQUAL_TIME else 1
        outcomes[variant] = seconds, errors = trial(case, folder, variant, seed, round(steps * more))
        click.echo(json.dumps([case.task, seed, variant, seconds, round(decibels(errors), 2)]), err=True)
    return outcomes


def decibels(errors):
    return 10 * np.log10(255**2 / np.mean(errors))


def frames_by_kind(folder):
    """The frames that are no references: in shots that have one, and in the others."""
    found = inspect(folder / "input.mkv", refs=folder / "refs")
    labelled = {reference.frame for reference in found.references}
    shots = [set(range(shot.first_frame, shot.last_frame + 1)) for shot in found.shots]
    kinds = {
        "Shots with a reference": [frame for shot in shots if labelled & shot for frame in shot - labelled],
        "Shots without": [frame for shot in shots if not labelled & shot for frame in shot],
    }
    return {kind: frames for kind, frames in kinds.items() if frames}


def markdown(case, kinds, runs):
    def scores(variant, frames):
        return np.array([decibels(np.take(run[variant][1], frames)) for run in runs])

    lines = [f"\n{case.task}, {case.recipe}\n", f"| Method | Training, s | {' | '.join(kinds)} |"]
    lines.append("|---|" + "---:|" * (1 + len(kinds)))
    for variant in runs[0]:
        cells = [variant, f"{np.mean([run[variant][0] for run in runs]):.0f}"]
        for frames in kinds.values():
            shown = scores(variant, frames) - (0 if variant == DEFAULT else scores(DEFAULT, frames))
            cells.append(f"{shown.mean():{'' if variant == DEFAULT else '+'}.2f} ± {np.ptp(shown) / 2:.2f}")
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("clip", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--recipe", "recipes", multiple=True, default=["television", "night", "box4"])
@click.option("--start", default=0, type=click.IntRange(0), help="The clip's first frame to use.")
@click.option("--frames", default=120, type=click.IntRange(2))
@click.option("--size", default="640x360", type=picture_size, metavar="WxH", help="Of the truth and the output.")
@click.option("--references", default=3, type=click.IntRange(1), help="How many, evenly spaced.")
@click.option("--seeds", default=3, type=click.IntRange(1))
@click.option("--steps", "share", default=1.0, help="As a share of the standard preset's.")
@click.option("--papers", is_flag=True, help="Compare the default with the papers' losses and methods instead.")
@click.option("--cores", default=2, type=click.IntRange(1))
def main(clip, recipes, seeds, share, cores, papers, **shape):
    cases = [Case(clip, task, name, seed=0, **shape) for task in RECIPES for name in RECIPES[task] if name in recipes]
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        folders, runs = {case: Path(mkdtemp(dir=scratch)) for case in cases}, {case: [] for case in cases}
        for case, seed in product(cases, range(seeds)):
            if not seed:
                lay_out(case, folders[case])
            runs[case].append(pool.submit(trials, PAPERS if papers else VARIANTS, share, case, folders[case], seed))
        for case in cases:
            click.echo(markdown(case, frames_by_kind(folders[case]), [run.result() for run in runs[case]]))
    click.echo("\nPSNR in dB; below the first row, the change from it. ± is half the range over the seeds.")


if __name__ == "__main__":
    main()
