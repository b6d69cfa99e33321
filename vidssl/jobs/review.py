"""What a run shows of itself: one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from vidssl.analysis.index import Index
from vidssl.analysis.naming import PINS
from vidssl.jobs.charts import Chart, line_chart, lowest_points, marks
from vidssl.jobs.hashing import sha256
from vidssl.jobs.job import Job
from vidssl.jobs.metrics import error_to_psnr
from vidssl.jobs.notes import Notes
from vidssl.jobs.surveying import summarise_shots
from vidssl.media.source import Source
from vidssl.progress import Placement
from vidssl.settings import Settings
from vidssl.training.curves import Curves

FIGURES_FORMAT = 1
MOST_CURVE_POINTS = 300


class Review:
    def __init__(self, source: Source, index: Index, pictures: range, notes: Notes, hashes: Mapping[Path, str]) -> None:
        """`hashes` are those of the source and of each reference."""
        self._source, self._index, self._pictures, self._notes, self._hashes = source, index, pictures, notes, hashes

    def psnr_at(self, picture: int) -> float | None:
        errors = self._notes.errors
        return round(error_to_psnr(errors[picture]), 2) if picture in errors else None

    def page(self, job: Job, settings: Settings, placements: list[Placement], trainings: Iterable[Curves]) -> str:
        source, hashes, notes, curves = self._source, self._hashes, self._notes, _end_to_end(trainings)
        doubts = np.nan_to_num(notes.doubts, nan=1, posinf=1).reshape(-1, source.pictures_per_frame).mean(1)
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
            typical=notes.typical,
            least_certain=list(notes.least_certain.values()),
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


def _end_to_end(trainings: Iterable[Curves]) -> Curves:
    joined: Curves = {}
    first = 0
    for curves in trainings:
        for term, points in curves.items():
            joined.setdefault(term, []).extend((first + step, error) for step, error in points)
        first = max((points[-1][0] + 1 for points in joined.values()), default=0)
    return {term: points[:: 1 + len(points) // MOST_CURVE_POINTS] for term, points in joined.items()}


def _training_chart(curves: Curves, last_step: int) -> Chart | None:
    series = {
        term: [(step / max(last_step, 1), error_to_psnr(error**2)) for step, error in points if np.isfinite(error)]
        for term, points in curves.items()
    }
    return line_chart(series) if series and all(series.values()) else None


def _side_inputs(job: Job) -> list[Path]:
    named = [job.preset, job.model, job.shots, job.refs and Path(job.refs) / PINS]
    return [Path(name) for name in named if name and Path(name).is_file()]


def _flattened(table: Mapping[str, object], dotted: bool) -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{key}" if dotted else key, inner) for key, inner in _flattened(value, dotted))
        else:
            yield name, value
