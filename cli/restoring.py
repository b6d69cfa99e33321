"""The commands that restore a film."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from vidssl.jobs.job import Job, Result
from vidssl.media.options import ReadOptions, WriteOptions

from . import options
from .running import run
from .text import counted, duration

if TYPE_CHECKING:
    from .screen import Screen

INPUT_HELP = "INPUT is a video, a folder of numbered frames, or a name such as plate.%04d.exr; or a folder of --photos."


def _task_command(task: str, summary: str, *own: options.Decorator) -> click.Command:
    @click.command(task, help=f"{summary}\n\n{INPUT_HELP}")
    @options.together(options.source, options.refs, options.photos, options.writing, *own)
    @click.option("--strength", default=1.0, metavar="0..2", help="0 restores nothing; 1 is the default.")
    @options.together(options.training, options.cluster, options.shots, options.reading, options.as_json)
    def command(as_json: bool, **given: Any) -> None:
        read, write = options.take(ReadOptions, given), options.take(WriteOptions, given)
        job = Job(task, read=read, write=write, **given)
        from .library import api

        run(lambda progress: api.restore(job, progress), partial(_show, photos=job.photos), as_json)

    return command


def _show(result: Result, screen: "Screen", photos: bool) -> None:
    width, height = result.size
    unit = "photograph" if photos else "frame"
    shape = "" if photos else f" at {width}x{height}; {counted(result.shots, 'shot')}"
    stages = ", ".join(f"{stage} {duration(seconds)}" for stage, seconds in result.seconds.items())
    facts: dict[str, object] = {
        "Output": result.output,
        "Picture": counted(result.frames, unit) + shape,
        "Training": f"{counted(result.steps, 'step')} on {result.device}" if result.steps else "none",
        "Time": f"{duration(sum(result.seconds.values()))} ({stages})",
    }
    if result.rendered < result.frames:
        facts["Rendered"] = f"{counted(result.rendered, unit)}; the others were kept from an earlier run"
    if scores := [(each.psnr, each.frame) for each in result.references if each.psnr is not None]:
        facts["References"] = "reproduced to {:.1f} dB or better (the worst at frame {})".format(*min(scores))
    if result.model:
        facts["Model"] = result.model
    screen.facts(facts | {"Review": result.review})


colorize = _task_command("colorize", "Colour a film from a few painted frames.")
denoise = _task_command("denoise", "Clean a noisy film from a few clean stills.", options.keep_exposure, options.grain)
upscale = _task_command(
    "upscale", "Enlarge a film from a few sharp stills.", options.scale, options.size, options.grain
)
