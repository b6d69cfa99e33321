"""What a run shows of itself."""

import math

from vidssl.jobs.job import Job
from vidssl.progress import Placement
from vidssl.rendering.renderer import Rendered, Renderer
from vidssl.settings import Settings
from vidssl.tasks.footage import Footage
from vidssl.training.loop import Curves


class Review:
    def __init__(self, footage: Footage, pictures: range) -> None:
        self._errors: dict[int, float] = {}

    def add(self, result: Rendered) -> None:
        if result.reference_error is not None:
            self._errors[result.source.index] = result.reference_error

    def psnr_at(self, picture: int) -> float | None:
        return round(-10 * math.log10(self._errors[picture] + 1e-10), 2) if picture in self._errors else None

    def page(self, job: Job, settings: Settings, placements: list[Placement], curves: Curves) -> str:
        return ""


def contact_sheet(renderer: Renderer) -> bytes:
    return b""
