"""Options that several commands take. Each is named after the field of `Job`, or of its parts, that it fills."""

from collections.abc import Callable
from dataclasses import fields
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from vidssl.media.guards import require_file
from vidssl.media.numbering import Pattern
from vidssl.media.options import CODECS, MATRICES, QUALITIES, RANGES, SPACES, ReadOptions, WriteOptions
from vidssl.names import LARGEST_SCALE, METHODS, NETS, PRESETS

from .values import frame_range, frame_rate, picture_size

Callback = Callable[..., Any]
Decorator = Callable[[Callback], Callback]
Part = TypeVar("Part", ReadOptions, WriteOptions)

PATH = click.Path(path_type=Path, readable=False)


def together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


def take(part: type[Part], given: dict[str, Any]) -> Part:
    """Move a part's fields out of the parsed options."""
    return part(**{field.name: given.pop(field.name) for field in fields(part) if field.name in given})


def _choice(name: str, choices: tuple[str, ...], help: str) -> Decorator:
    return click.option(name, type=click.Choice(choices, case_sensitive=False), help=help)


def _present(context: click.Context, parameter: click.Parameter, path: Path) -> Path:
    """A mistyped name is told at once, not after the slow imports."""
    if not path.exists() and not Pattern.parse(path):
        require_file(path)
    return path


def footage(name: str) -> Decorator:
    return click.argument(name, type=PATH, callback=_present)


source = footage("input")
refs = click.option("--refs", type=PATH, metavar="DIR", help="The folder of reference stills.")
photos = click.option("--photos", is_flag=True, help="The folders hold unrelated photographs, paired by file name.")
shots = click.option("--shots", type=PATH, metavar="FILE", help="A CSV, EDL or OTIO list, in place of shot detection.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the outcome as one object on standard output.")
device = click.option("--device", default="auto", metavar="NAME", help="auto (the default), cpu, cuda, cuda:N or mps.")
preset = click.option(
    "--preset", default="standard", metavar="NAME|FILE", help=f"{', '.join(PRESETS)} or a TOML file. Default: standard."
)
steps = click.option("--steps", type=click.IntRange(min=0), metavar="N", help="Training steps; overrides the preset.")
scale = click.option(
    "--scale", type=int, metavar="N", help=f"Enlarge 2 to {LARGEST_SCALE} times. Default: as the references do."
)
size = click.option("--size", type=picture_size, metavar="WxH", help="The output's exact size, in place of --scale.")
grain = click.option("--grain", default=0.0, metavar="0..1", help="How much of the source's texture to keep.")
keep_exposure = click.option(
    "--keep-exposure", is_flag=True, help="Only remove noise; do not take the references' exposure and colour."
)

reading = together(
    click.option("--fps", type=frame_rate, metavar="RATE", help="An image sequence's rate: 25, 23.976, 24000/1001."),
    _choice("--matrix", MATRICES, "The input's YCbCr matrix, if its tag is missing or wrong."),
    _choice("--range", RANGES, "The input's range, likewise."),
    _choice("--input-space", SPACES, "How the input encodes light, likewise."),
    _choice("--ref-space", SPACES, "How the references encode light, likewise."),
)

writing = together(
    click.option(
        "-o", "--output", type=PATH, help="A video, or a sequence such as out/%06d.png. Default: beside the input."
    ),
    _choice("--codec", CODECS, "Default: one that suits the source."),
    _choice("--quality", QUALITIES, "Of a lossy codec. Default: high."),
    click.option("--hardware-encoder", is_flag=True, help="Encode on an NVIDIA GPU, where that opens."),
    click.option("--frames", type=frame_range, metavar="A-B", help="Write only these frames, both included."),
    click.option("--overwrite", is_flag=True, help="Replace an output or a saved model that exists."),
    click.option("--drop-tracks", is_flag=True, help="Go on without tracks that the output cannot hold."),
    click.option(
        "--job-folder",
        type=PATH,
        metavar="DIR",
        help="For the review page and the work in progress. Default: OUTPUT.vidssl",
    ),
    click.option("--keep-job", is_flag=True, help="Keep the work, so that a changed reference redoes only its shots."),
)

training = together(
    preset,
    steps,
    click.option("--seed", type=click.IntRange(min=0), metavar="N", help="Overrides the preset."),
    click.option("--net", metavar="NAME", help=f"{', '.join(NETS)}; overrides the preset."),
    click.option("--method", metavar="NAME", help=f"{', '.join(METHODS)}; overrides the preset."),
    click.option("--teacher", type=PATH, metavar="FILE", help="A pretrained model to compete for the pseudo-labels."),
    click.option("--model", type=PATH, metavar="FILE", help="Train on from this model; with --steps 0, only render."),
    click.option("--save-model", type=PATH, metavar="FILE", help="Save the model here, as .safetensors."),
    device,
)

cluster = together(
    click.option("--workers", type=int, metavar="N", help="Work in N processes, which take the GPUs in turn."),
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, over a shared file system."),
)
