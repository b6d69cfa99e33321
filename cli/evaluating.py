"""The command that scores a film."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from . import options
from .running import run
from .values import frame_range

if TYPE_CHECKING:
    from vidssl.api import Scores

    from .screen import Screen


@click.command("eval")
@options.footage("out")
@options.footage("truth")
@click.option("--frames", type=frame_range, metavar="A-B", help="The frames of TRUTH that OUT holds. Default: all.")
@options.photos
@options.as_json
def evaluate(out: Path, truth: Path, frames: tuple[int, int] | None, photos: bool, as_json: bool) -> None:
    """Score a film against the truth.

    Prints PSNR, SSIM, FSIM, the CIEDE2000 colour difference and flicker. OUT and TRUTH are videos or image
    sequences, or folders of --photos.
    """
    from .library import api

    run(lambda progress: api.evaluate(out, truth, frames=frames, photos=photos, progress=progress), _show, as_json)


def _show(scores: "Scores", screen: "Screen") -> None:
    delta = "Δ" if screen.console.encoding.startswith("utf") else "d"
    worst = f", {scores.worst_photo}," if scores.worst_photo else f" frame, {scores.worst_frame},"
    facts = {
        "Photographs" if scores.worst_photo else "Frames": scores.frames,
        "PSNR": f"{scores.psnr:.2f} dB (the worst{worst} has {scores.worst_psnr:.2f} dB)",
        "Mean PSNR": f"{scores.mean_psnr:.2f} dB",
        "SSIM": f"{scores.ssim:.4f}",
        "FSIM": f"{scores.fsim:.4f} (FSIMc {scores.fsimc:.4f})",
        f"{delta}E2000": f"{scores.delta_e:.2f}",
    }
    screen.facts(facts if scores.worst_photo else facts | {"Flicker": f"{scores.flicker:.2f} levels of 255"})
