"""The first stages of a run, for the commands that only look."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from vidssl.analysis.index import Index, index_source
from vidssl.analysis.placing import place_references
from vidssl.analysis.references import Reference
from vidssl.errors import VidsslError
from vidssl.jobs.placements import describe_placements
from vidssl.media.source import Source
from vidssl.media.stills import list_stills
from vidssl.progress import Placement, Progress


@dataclass(frozen=True)
class Survey:
    source: Source
    index: Index
    references: list[Reference]
    placements: list[Placement]
    work: Path
    seconds: float


@dataclass(frozen=True)
class ShotSummary:
    """Shots count from 0. Frames go by the numbers that users see, and the last is included."""

    shot: int
    first_frame: int
    last_frame: int
    dissolve: int
    """Frames on each side of the first over which the shot before dissolves into this one."""


@contextmanager
def surveyed(source: Source, refs: str | Path | None, shots: str | Path | None, progress: Progress) -> Iterator[Survey]:
    """Index the film and place its references. Nothing is written beside it, since it may be on a read-only disk."""
    if refs:
        list_stills(Path(refs))  # A wrong folder is refused before the long decoding pass.
    start = time.perf_counter()
    try:
        # Windows cannot delete the index's files while they are mapped.
        with TemporaryDirectory(prefix="vidssl-", ignore_cleanup_errors=True) as name:
            work, space = Path(name), source.options.ref_space
            index = index_source(source, work, progress, Path(shots) if shots else None)
            references = place_references(Path(refs), source, index, work, progress, space=space) if refs else []
            placements = describe_placements(references, source, index, progress)
            yield Survey(source, index, references, placements, work, time.perf_counter() - start)
    except OSError as error:
        raise VidsslError(
            f"Cannot work in {gettempdir()} ({error.strerror or error}). Free some space, or set TMPDIR."
        ) from error


def summarise_shots(source: Source, index: Index) -> list[ShotSummary]:
    number_of, fields = source.frame_number, source.pictures_per_frame
    return [
        ShotSummary(number, number_of(shot.start), number_of(shot.stop - 1), shot.dissolve // fields)
        for number, shot in enumerate(index.shots)
    ]
