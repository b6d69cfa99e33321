"""Time every command against its floor, from 360p to 4K, and print the tables of docs/performance.md.

Each size is cut from whichever of the CLIPS is nearest to it.
"""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import floors
from films import SEQUENCES, Film, lay_out_film, nearest_clip
from measuring import VIDSSL, apart, describe_machine, print_table, timed

SIZES = {"360p": (640, 360), "1080p": (1920, 1080), "4K": (3840, 2160)}
RENDERS = [
    *(Film("colorize", SIZES[size], frames) for size, frames in (("360p", 120), ("1080p", 200), ("4K", 40))),
    *(Film("denoise", SIZES[size], frames) for size, frames in (("360p", 120), ("1080p", 20), ("4K", 8))),
    *(Film("upscale", SIZES[size], frames) for size, frames in (("360p", 120), ("1080p", 40), ("4K", 12))),
]
FORMATS = [Film("colorize", SIZES["1080p"], 24, kind) for kind in ("ProRes", "DPX", "EXR")]
FLOOR = (sys.executable, floors.__file__)
# Colour renders with a model trained on this, since an untrained painter would cost nothing.
TRAINED = Film("colorize", SIZES["1080p"], 40)
TABLES = ("start-up", "render", "formats", "commands")
API = "import sys; from vidssl.api import *; restore(Job('colorize', *sys.argv[1:4], model=sys.argv[4], steps=0))"


def quickest(*command, status=0):
    return min(timed(*command, expected_status=status)[1] for _ in range(3))


def label(film):
    return [f"`{film.task}`", next(name for name, size in SIZES.items() if size == film.size), film.frames]


@dataclass
class Bench:
    clips: tuple[Path, ...]
    work: Path
    device: str

    def folder(self, film):
        folder = self.work / f"{film.task}-{film.size[0]}-{film.frames}-{film.kind}"
        if not folder.exists():
            apart(lay_out_film, film, apart(nearest_clip, self.clips, film.size), folder)
        return folder

    def run(self, film, name, *options):
        """The output, the result that vidssl prints, seconds, and peak MB."""
        folder = self.folder(film)
        output = folder / (name if film.kind in SEQUENCES else f"{name}.mov")
        job = film.task, folder / film.input, "--refs", folder / "refs", "-o", output, "--device", self.device
        printed, seconds, memory = timed(*VIDSSL, *job, "--json", *options)
        return output, json.loads(printed), seconds, memory

    def model(self):
        if not (file := self.work / "colorize.safetensors").exists():
            self.run(TRAINED, "trained", "--preset", "draft", "--save-model", file)
        return file

    def render(self, film):
        return self.run(film, "rendered", "--steps", 0, *(("--model", self.model()) if film.task == "colorize" else ()))

    def copy_seconds(self, film, output):
        """Of the input, or of the output where that is larger."""
        source, copy = output if film.recipe.scale > 1 else output.parent / film.input, output.with_stem("copy")
        codec = () if film.kind in SEQUENCES else ({"H.264": "h264", "ProRes": "prores"}[film.kind],)
        return timed(*FLOOR, "copy", source, copy, *codec)[1]


def start_up():
    bare, torch = (quickest(sys.executable, "-c", f"import {names}") for names in ("click, rich.console", "torch"))
    for name, seconds, floor, floor_name in (
        ("`--help`", quickest(*VIDSSL, "--help"), bare, "click, rich.console"),
        ("a mistake in the arguments", quickest(*VIDSSL, "colorize", "--none", status=2), bare, "click, rich.console"),
        ("loading, before any job", quickest(sys.executable, "-c", "import vidssl_cli.library"), torch, "torch"),
    ):
        yield [name, f"{seconds:.2f}", f"`import {floor_name}`", f"{seconds / floor:.1f}"]


def renders(bench, films):
    rate = apart(floors.convolution_rate, bench.device)
    click.echo(f"Convolutions run at {rate / 1e9:.0f} GFLOP/s.", err=True)
    for film in films:
        output, result, seconds, memory = bench.render(film)
        stages, copy = result["seconds"], bench.copy_seconds(film, output)
        network = film.frames * apart(floors.network_operations, film.task, film.size, film.recipe.scale) / rate
        decode = timed(*FLOOR, "decode", output.parent / film.input)[1]
        yield [
            *label(film),
            f"{seconds:.1f}",
            f"{seconds / copy:.1f}",
            f"{stages['index'] / decode:.1f}",
            f"{stages['place'] / len(film.references):.2f}",
            f"{1000 * stages['render'] / film.frames:.0f}",
            f"{stages['render'] / (copy + network):.1f}",
            f"{stages['review']:.1f}",
            f"{memory:.0f}",
        ]


def formats(bench):
    for film in FORMATS:
        output, _, seconds, memory = bench.render(film)
        yield [film.kind, f"{seconds:.1f}", f"{seconds / bench.copy_seconds(film, output):.1f}", f"{memory:.0f}"]
        shutil.rmtree(output.parent)


def commands(bench):
    for film in (RENDERS[0], TRAINED):
        folder = bench.folder(film)
        source, refs = folder / film.input, folder / "refs"
        decode = quickest(*FLOOR, "decode", source)
        for name, *command in (
            ("`suggest`", *VIDSSL, "suggest", source, "-o", folder / "suggested"),
            ("`inspect`", *VIDSSL, "inspect", source, "--refs", refs, "--device", bench.device),
            ("`eval`", *VIDSSL, "eval", source, source),
            ("`restore` in Python", sys.executable, "-c", API, source, refs, folder / "api.mov", bench.model()),
        ):
            _, seconds, memory = timed(*command)
            yield [name, *label(film)[1:], f"{seconds:.1f}", f"{seconds / decode:.0f}", f"{memory:.0f}"]


def jobs(bench, films):
    for film in films:
        _, result, seconds, memory = bench.run(film, "job")
        yield [*label(film), f"{seconds:.0f}", f"{result['seconds']['train']:.0f}", f"{memory:.0f}"]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--table", "tables", multiple=True, default=TABLES, type=click.Choice([*TABLES, "jobs"]))
@click.option("--size", "sizes", multiple=True, default=list(SIZES), type=click.Choice(list(SIZES)), help="Of renders.")
@click.option("--device", default="cpu")
def main(clips, tables, sizes, device):
    describe_machine()
    films, about = [film for film in RENDERS if label(film)[1] in sizes], "Size | Frames | Seconds"
    with TemporaryDirectory() as work:
        bench = Bench(clips, Path(work), device)
        stages = "Index / decode | Placing, s each | Render, ms a frame | Render / floor | Review, s"
        every = {
            "start-up": ("Command | Seconds | Floor | Ratio", start_up()),
            "render": (f"Task | {about} | Transcodes | {stages} | Peak MB", renders(bench, films)),
            "formats": ("Format | Seconds | Copies | Peak MB", formats(bench)),
            "commands": (f"Command | {about} | Decodes | Peak MB", commands(bench)),
            "jobs": (f"Task | {about} | Training, s | Peak MB", jobs(bench, films)),
        }
        for name in tables:
            print_table(*every[name])


if __name__ == "__main__":
    main()
