"""Time training and 1080p rendering on a GPU, compare its results with the CPU's, and print the table."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from cases import Case, lay_out
from films import RECIPE_FOR, Film
from measuring import VIDSSL, apart, describe_machine, print_table, timed
from speed import SIZES, Bench


def rows(bench, preset, frames):
    for task, recipe in RECIPE_FOR.items():
        (folder := bench.work / task).mkdir()
        apart(lay_out, Case(bench.clips[0], task, recipe, 0, min(frames, 120), SIZES["360p"], 3, 0), folder)
        scores, model = [], folder / "model.safetensors"
        for name, options in (("cpu", ("--device", "cpu")), ("gpu", ("--device", bench.device, "--save-model", model))):
            job = task, folder / "input.mkv", "--refs", folder / "refs", "-o", folder / f"{name}.mkv"
            result = json.loads(timed(*VIDSSL, *job, "--preset", preset, "--json", *options)[0])
            scores.append(json.loads(timed(*VIDSSL, "eval", result["output"], folder / "truth.mkv", "--json")[0]))
        _, _, seconds, _ = bench.run(Film(task, SIZES["1080p"], frames), "rendered", "--model", model, "--steps", 0)
        gain = scores[1]["psnr"] - scores[0]["psnr"]
        yield [f"`{task}`", f"{result['seconds']['train']:.1f}", f"{frames / seconds:.1f}", f"{gain:+.2f}"]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("clip", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--device", default="cuda")
@click.option("--preset", default="standard")
@click.option("--frames", default=600, type=click.IntRange(3), help="Of 1080p. Training has 120 at most, of 360p.")
def main(clip, device, preset, frames):
    describe_machine()
    with TemporaryDirectory() as work:
        headings = "Task | Training, s | 1080p, frames a second | dB over the CPU's"
        print_table(headings, rows(Bench((clip,), Path(work), device), preset, frames))


if __name__ == "__main__":
    main()
