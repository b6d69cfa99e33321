"""Degrade clips, restore them with vidssl and with FFmpeg's filters, and report quality, speed and memory."""

import json
import random
import shlex
from dataclasses import asdict
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import click
from cases import Case
from measuring import describe_machine, measure
from recipes import RECIPES
from vidssl_cli.values import picture_size

COLUMNS = {
    "psnr": ("PSNR", ".2f"),
    "ssim": ("SSIM", ".4f"),
    "delta_e": ("dE2000", ".2f"),
    "flicker": ("Flicker", ".2f"),
    "seconds": ("Seconds", ".1f"),
    "fps": ("Frames/s", ".1f"),
    "transcodes": ("Transcodes", ".1f"),
    "peak_mb": ("Peak MB", ".0f"),
}
NAMES = sorted({name for recipes in RECIPES.values() for name in recipes})


def chosen_recipes(clip, task, wanted, seed):
    if not wanted:
        return [random.Random(f"{seed} {clip.name} {task}").choice(list(RECIPES[task]))]
    return [name for name in RECIPES[task] if name in wanted or "all" in wanted]


def markdown(case, rows):
    table = [["Method", *(heading for heading, _ in COLUMNS.values())], ["---", *["---:"] * len(COLUMNS)]]
    for row in rows:
        table.append(
            [row["method"], *(format(row[key], how) if key in row else "" for key, (_, how) in COLUMNS.items())]
        )
    lines = [f"| {name:26} | " + " | ".join(f"{cell:>10}" for cell in cells) + " |" for name, *cells in table]
    return "\n".join([f"\n{case.clip.name}: {case.task}, {case.recipe}, {rows[-1]['frames']} frames\n", *lines])


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--task", "tasks", multiple=True, default=list(RECIPES), type=click.Choice(list(RECIPES)))
@click.option("--recipe", "recipes", multiple=True, type=click.Choice([*NAMES, "all"]), help="Default: one, by seed.")
@click.option("--seed", default=0, type=click.IntRange(0), help="Of the choice of recipes, and of the noise.")
@click.option("--start", default=0, type=click.IntRange(0), help="The clip's first frame to use.")
@click.option("--frames", default=120, type=click.IntRange(1))
@click.option("--size", default="640x360", type=picture_size, metavar="WxH", help="Of the truth and the output.")
@click.option("--references", default=3, type=click.IntRange(1), help="How many, evenly spaced.")
@click.option("--vidssl", "extra", default="", metavar="OPTIONS", help="For vidssl, such as '--preset draft'.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Keep each case's files under here.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line, in place of the tables.")
def main(clips, tasks, recipes, extra, keep, as_json, **shape):
    cases = [
        Case(clip, task, recipe, **shape)
        for clip, task in product(clips, tasks)
        for recipe in chosen_recipes(clip, task, recipes, shape["seed"])
    ]
    if not cases:
        raise click.UsageError("None of these recipes belongs to these tasks.")
    describe_machine()
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
    for case in cases:
        with TemporaryDirectory() as scratch:
            folder = mkdtemp(prefix=f"{case.clip.stem}-{case.task}-{case.recipe}-", dir=keep or scratch)
            rows = measure(case, Path(folder).resolve(), shlex.split(extra))
        click.echo(json.dumps(asdict(case) | {"rows": rows}, default=str) if as_json else markdown(case, rows))


if __name__ == "__main__":
    main()
