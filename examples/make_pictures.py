"""Run the three examples, and make the before-and-after pictures for the docs. Run it from the repository's root."""

from pathlib import Path
from tempfile import TemporaryDirectory

import av
import imageio.v3 as iio
import numpy as np

from vidssl.api import Job, restore

# Midway between the references, where they help least.
FRAME = 35
# The middle of the picture, in which upscaling shows at the size of a page.
CROP = np.s_[60:330, 160:640]

for task in ("colorize", "denoise", "upscale"):
    folder = Path("examples", task)
    with TemporaryDirectory() as scratch:
        restore(Job(task, folder / "input.mp4", folder / "refs", Path(scratch, "out", "%d.png"), frames=(FRAME, FRAME)))
        after = iio.imread(next(Path(scratch, "out").iterdir()))
    with av.open(folder / "input.mp4") as container:
        frame = next(frame for number, frame in enumerate(container.decode(video=0)) if number == FRAME)
    before = frame.reformat(after.shape[1], after.shape[0], "rgb24", interpolation="LANCZOS").to_ndarray()
    if task == "upscale":
        before, after = before[CROP], after[CROP]
    gap = np.full((len(after), 6, 3), 255, np.uint8)
    iio.imwrite(f"docs/pictures/{task}.jpg", np.hstack([before, gap, after]), quality=92, subsampling=0)
