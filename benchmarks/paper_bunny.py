"""The TCR paper's claim for film: with 1% of Big Buck Bunny's frames coloured, TCR gains 6.1 dB.

CLIP is the film or a part of it. The references are evenly spaced, and all the other frames are scored.
"""

from pathlib import Path
from statistics import fmean

import click
import numpy as np
from cases import Case, lay_out, read_references
from clips import read_pictures
from measuring import describe_machine, print_table
from paper_trials import SCALED_DOWN, careful_tcr, keep_option, size_option, timed_run, workplace, write_preset

from vidssl.api import Job, WriteOptions, evaluate
from vidssl.jobs.metrics import error_to_psnr

SMALL = SCALED_DOWN | {"batch": 2, "tile": 96, "learning_rate": 0.002, "tcr": {"shift": 13}}
# The pictures' size, the most frames, and the changes to the preset.
SIZES = {
    "smoke": ((160, 90), 300, SMALL | {"steps": 3}),
    "half-hour": ((640, 360), 720, SMALL | {"steps": 2500}),
    "full": ((854, 480), 10**6, {}),
}
METHODS = {
    "Supervised": {"method": "supervised"},
    "Augmented": {"method": "augment"},
    "TCR on labelled frames": {"method": "tcr-labelled"},
    "TCR on all frames": {"method": "tcr"},
    "TCR on all frames, careful": careful_tcr("colorize"),
}


def scored(work, output):
    """PSNR from the mean squared error of the frames without a reference, and FSIMc."""
    references = read_references(work)
    pairs = enumerate(zip(read_pictures(output), read_pictures(work / "truth.mkv"), strict=True))
    errors = [np.mean((made / 255 - true / 255) ** 2) for number, (made, true) in pairs if number not in references]
    return f"{error_to_psnr(fmean(errors)):.2f}", f"{evaluate(output, work / 'truth.mkv').fsimc:.4f}"


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("clip", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@size_option
@keep_option
def main(clip, size, keep):
    shape, most, changes = SIZES[size]
    frames = min(sum(1 for _ in read_pictures(clip)), most)
    describe_machine()
    with workplace(keep) as work:
        lay_out(Case(clip, "colorize", "television", 0, frames, shape, round(frames / 100), 0), work)

        def row(name, preset):
            output, write = preset.with_name("out.mkv"), WriteOptions(codec="ffv1")
            _, seconds = timed_run(Job("colorize", work / "input.mkv", work / "refs", output, preset, write=write))
            return name, *scored(work, output), seconds

        def rows():
            yield "The grey input", *scored(work, work / "input.mkv"), ""
            for name, method in METHODS.items():
                yield row(name, write_preset(work, "paper-tcr", "colorize", changes, method))
            brief = {"steps": 3} if size == "smoke" else {}
            yield row("vidssl's default", write_preset(work, "standard", "colorize", brief))

        print_table("Method | PSNR, dB | FSIMc | CPU, s", rows())


if __name__ == "__main__":
    main()
