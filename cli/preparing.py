"""The commands that come before a run."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vidssl.media.options import ReadOptions
from vidssl.names import TASK_NAMES

from . import options
from .running import run
from .text import byte_size, counted, duration

if TYPE_CHECKING:
    from vidssl.api import Inspection, Suggestions

    from .screen import Screen


@click.command()
@options.source
@click.option("-o", "--output", type=options.PATH, required=True, metavar="DIR", help="The folder for the frames.")
@click.option("-n", "--count", type=click.IntRange(min=1), metavar="N", help="Default: as many as are worth painting.")
@options.together(options.refs, options.shots, options.reading, options.as_json)
def suggest(input: Path, output: Path, as_json: bool, **given: Any) -> None:
    """Export the frames most worth painting.

    With --refs, export the ones that add most to those references. No file is ever replaced.
    """
    from .library import api

    read = options.take(ReadOptions, given)
    run(lambda progress: api.suggest(input, output, read=read, progress=progress, **given), _show_suggestions, as_json)


@click.command()
@options.together(options.source, options.refs, options.shots)
@click.option("--export-shots", type=options.PATH, metavar="FILE", help="Write the shots as .csv, .edl or .otio.")
@click.option("--task", type=click.Choice(TASK_NAMES), help="Estimate only this task.")
@options.together(options.preset, options.scale, options.device, options.reading, options.as_json)
def inspect(input: Path, as_json: bool, **given: Any) -> None:
    """Show streams, shots and references, and estimate time and disk."""
    from .library import api

    read = options.take(ReadOptions, given)
    run(lambda progress: api.inspect(input, read=read, progress=progress, **given), _show_inspection, as_json)


def _show_suggestions(made: "Suggestions", screen: "Screen") -> None:
    if made.frames:
        screen.table(["File", "Frame", "Shot"], ([each.file.name, each.frame, each.shot] for each in made.frames))
    screen.line(f"Wrote {counted(len(made.frames), 'frame')} to {made.output}")
    if bare := [f"{shot.shot} (frames {shot.first_frame}-{shot.last_frame})" for shot in made.uncovered_shots]:
        screen.line(f"Uncovered shots: {', '.join(bare)}.", "yellow")


def _show_inspection(found: "Inspection", screen: "Screen") -> None:
    screen.facts({"input": found.input} | found.streams)
    screen.line("")
    painted = Counter(reference.shot for reference in found.references)
    screen.table(
        ["Shot", "First frame", "Last frame", "Dissolve", "References"],
        ([shot.shot, shot.first_frame, shot.last_frame, shot.dissolve, painted[shot.shot]] for shot in found.shots),
    )
    # On a terminal, the progress has just shown them.
    if found.references and not (screen.console.stderr or screen.console.is_terminal):
        screen.line("")
        screen.placements(found.references)
    screen.line("")
    screen.table(
        [f"Roughly, on {found.device}", "Size", "Training", "Rendering", "In all", "Output", "Scratch"],
        (
            [
                each.task,
                f"{each.size[0]}x{each.size[1]}",
                *map(duration, (each.training_seconds, each.rendering_seconds, each.seconds)),
                *map(byte_size, (each.output_bytes, each.scratch_bytes)),
            ]
            for each in found.estimates
        ),
    )
    if found.shot_list:
        screen.line(f"Wrote {found.shot_list}. Edit it, and give it back with --shots.")
