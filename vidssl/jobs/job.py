"""What a user asks for, and what comes of it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from vidssl.errors import VidsslError
from vidssl.media.options import ReadOptions, WriteOptions
from vidssl.names import LARGEST_SCALE, TASK_NAMES
from vidssl.progress import Placement


@dataclass(frozen=True)
class Job:
    """One run. Each field is the command-line option of the same name; None is that option's default."""

    task: str
    input: str | Path
    refs: str | Path | None = None
    output: str | Path | None = None
    preset: str | Path = "standard"
    net: str | None = None
    method: str | None = None
    steps: int | None = None
    seed: int | None = None
    model: str | Path | None = None
    save_model: str | Path | None = None
    frames: tuple[int, int] | None = None
    """The first and the last, both included."""
    shots: str | Path | None = None
    device: str = "auto"
    job_folder: str | Path | None = None
    strength: float = 1.0
    grain: float = 0.0
    keep_exposure: bool = False
    scale: int | None = None
    size: tuple[int, int] | None = None
    read: ReadOptions = field(default_factory=ReadOptions)
    write: WriteOptions = field(default_factory=WriteOptions)
    keep_job: bool = False
    workers: int | None = None
    scheduler: str | None = None
    teacher: str | Path | None = None
    photos: bool = False

    @property
    def uses_cluster(self) -> bool:
        return bool(self.workers or self.scheduler)

    @property
    def replaces_own_model(self) -> bool:
        """Then it is saved last: saved any sooner, it would be another model that a resumed run begins from."""
        return bool(self.model and self.save_model and Path(self.model).resolve() == Path(self.save_model).resolve())

    def __post_init__(self) -> None:
        faults = {
            f"There is no task '{self.task}'. Use {', '.join(TASK_NAMES)}.": self.task not in TASK_NAMES,
            "There is nothing to learn from. Give a folder of references with --refs, or a model with --model.": (
                self.refs is None and self.model is None
            ),
            "Training needs references. Give --refs, or leave out --steps.": self.refs is None and bool(self.steps),
            f"--strength cannot be {self.strength}. Give 0 to 2.": not 0 <= self.strength <= 2,
            f"--grain cannot be {self.grain}. Give 0 to 1.": not 0 <= self.grain <= 1,
            f"--scale cannot be {self.scale}. Give 2 to {LARGEST_SCALE}.": (
                self.scale is not None and not 2 <= self.scale <= LARGEST_SCALE
            ),
            "--scale and --size both set the size. Give one of them.": bool(self.scale and self.size),
            f"--workers cannot be {self.workers}. Give 1 or more.": self.workers is not None and self.workers < 1,
            "--workers starts a cluster and --scheduler joins one. Give one of them.": (
                bool(self.workers and self.scheduler)
            ),
            "--frames runs backwards. Give the first frame, then the last.": (
                self.frames is not None and self.frames[0] > self.frames[1]
            ),
        }
        for message, at_fault in faults.items():
            if at_fault:
                raise VidsslError(message)


@dataclass(frozen=True)
class Result:
    output: Path
    frames: int
    size: tuple[int, int]
    shots: int
    references: list[Placement]
    steps: int
    device: str
    seconds: dict[str, float]
    """For each stage."""
    model: Path | None
    review: Path
    rendered: int
    """The frames that this run rendered. The others were left by an earlier one."""


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] = round(time.perf_counter() - start, 2)
