"""What a run shows of itself: one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from vidssl.analysis.naming import PINS
from vidssl.jobs.charts import Chart, line_chart, lowest_points, marks
from vidssl.jobs.glances import Glance, spread_over, take_glance
from vidssl.jobs.hashing import BackgroundHashes, sha256
from vidssl.jobs.job import Job
from vidssl.jobs.metrics import error_to_psnr
from vidssl.jobs.surveying import summarise_shots
from vidssl.progress import Placement
from vidssl.rendering.renderer import Rendered
from vidssl.settings import Settings
from vidssl.tasks.footage import Footage
from vidssl.training.curves import Curves

FIGURES_FORMAT = 1
TYPICAL, LEAST_CERTAIN = 2, 6
# The film is cut into stretches, and each offers its least certain picture: neighbours would all show one fault.
STRETCH_PICTURES, MOST_STRETCHES = 24, 60


class Review:
    """Takes the rendered pictures in order. It keeps a number for each, and previews of a fixed few."""

    def __init__(self, footage: Footage, pictures: range) -> None:
        self._source, self._index, self._pictures = footage.source, footage.index, pictures
        self._doubts = np.zeros(len(pictures))
        self._errors: dict[int, float] = {}
        stretches = min(max(len(pictures) // STRETCH_PICTURES, LEAST_CERTAIN), MOST_STRETCHES)
        self._stretch_ends = {pictures.start + part * len(pictures) // stretches for part in range(1, stretches + 1)}
        self._worst_in_stretch: Rendered | None = None
        self._least_certain: list[Glance] = []
        self._typical_pictures = spread_over(pictures, TYPICAL)
        self._typical: list[Glance] = []
        stills = {reference.file: [reference.file] for reference in footage.references}
        self._hashes = BackgroundHashes({self._source.path: self._source.files()} | stills)

    def add(self, result: Rendered) -> None:
        picture = result.source.index
        self._doubts[picture - self._pictures.start] = result.doubt
        if result.reference_error is not None:
            self._errors[picture] = result.reference_error
        if picture in self._typical_pictures:
            self._typical.append(take_glance(result))
        if self._worst_in_stretch is None or result.doubt > self._worst_in_stretch.doubt:
            self._worst_in_stretch = result
        if picture + 1 in self._stretch_ends:
            worst, kept, self._worst_in_stretch = self._worst_in_stretch, self._least_certain, None
            if len(kept) < LEAST_CERTAIN or worst.doubt > kept[-1].doubt:
                self._least_certain = sorted([*kept, take_glance(worst)], key=lambda each: -each.doubt)[:LEAST_CERTAIN]

    def psnr_at(self, picture: int) -> float | None:
        return round(error_to_psnr(self._errors[picture]), 2) if picture in self._errors else None

    def page(self, job: Job, settings: Settings, placements: list[Placement], curves: Curves) -> str:
        source, hashes = self._source, self._hashes.wait()
        doubts = np.nan_to_num(self._doubts, nan=1, posinf=1).reshape(-1, source.pictures_per_frame).mean(1)
        expected = [round(error_to_psnr(doubt), 2) for doubt in doubts.tolist()]
        first, shots = source.frame_number(self._pictures.start), summarise_shots(source, self._index)
        last_step = max((step for points in curves.values() for step, _ in points), default=0)
        templates = Environment(loader=PackageLoader("vidssl.jobs"), autoescape=True, undefined=StrictUndefined)
        templates.filters["jpeg_url"] = lambda content: f"data:image/jpeg;base64,{b64encode(content).decode()}"
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        page = templates.get_template("review.html").render(
            job=job,
            source=source,
            shot_of=self._index.shot_of,
            version=version("vidssl"),
            figures={
                "format": FIGURES_FORMAT,
                "first_frame": first,
                "expected_psnr": expected,
                "shot_starts": [shot.first_frame for shot in shots],
            },
            overall=error_to_psnr(float(doubts.mean())),
            typical=self._typical,
            least_certain=self._least_certain,
            confidence=line_chart({"expected PSNR": lowest_points(np.array(expected))}),
            cuts=marks(((shot.first_frame - first) / len(expected) for shot in shots), 1),
            painted=marks(((each.frame + 0.5 - first) / len(expected) for each in placements), 0.12),
            placements=placements,
            training=_training_chart(curves, last_step),
            last_step=last_step,
            options={name: value for name, value in _flattened(asdict(job), False) if value is not None},
            settings=dict(_flattened(settings.model_dump(), True)),
            hashes=hashes,
            inputs={source.path: hashes[source.path]} | {file: sha256([file]) for file in _side_inputs(job)},
        )
        # A file's name may hold bytes that are not text.
        return page.encode(errors="backslashreplace").decode()


def _training_chart(curves: Curves, last_step: int) -> Chart | None:
    series = {
        term: [(step / max(last_step, 1), error_to_psnr(error**2)) for step, error in points if np.isfinite(error)]
        for term, points in curves.items()
    }
    return line_chart(series) if series and all(series.values()) else None


def _side_inputs(job: Job) -> list[Path]:
    # A model that the run saved over is no longer the one that it read.
    model = None if job.model == job.save_model else job.model
    named = [job.preset, model, job.shots, job.refs and Path(job.refs) / PINS]
    return [Path(name) for name in named if name and Path(name).is_file()]


def _flattened(table: Mapping[str, object], dotted: bool) -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{key}" if dotted else key, inner) for key, inner in _flattened(value, dotted))
        else:
            yield name, value
