"""The job folder: a run's side files and its work in progress, kept apart from its output."""

import gc
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal
from uuid import uuid4

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from vidssl.errors import VidsslError
from vidssl.jobs.hashing import digest, stamp
from vidssl.jobs.shelf import Shelf
from vidssl.media.numbering import Pattern
from vidssl.media.staging import HIDDEN, replace_whole, require_absent, require_writable, sync, writing_errors

JOB_FORMAT = 2
MANIFEST, LOCK = "job.json", f"{HIDDEN}lock"
# Shelf entries. The stamps of what an unfinished run has moved into place, and the folders that have had a stage.
CLAIMS, STAGED_IN = "claims", "staged-in"
SECONDS_WORTH_KEEPING = 10


class Manifest(BaseModel):
    """Format 1 had only its number."""

    vidssl_job: Literal[1, 2]
    work: str = Field(default_factory=lambda: f"work-{uuid4().hex[:8]}", pattern=r"^work-[0-9a-f]{8}$")
    """The one folder that vidssl deletes here. No user would have given a folder this name."""


class JobFolder:
    """Only a folder that is new, empty or marked by vidssl is used, so no file of a user's is written over."""

    def __init__(self, output: Path, chosen: str | Path | None) -> None:
        home = output.resolve().parent if Pattern.parse(output) else output
        self.path = Path(chosen) if chosen else home.parent / f"{home.name}.vidssl"
        self.work = self.path / self._manifest().work
        self.worth_keeping = False
        """Set once there is work that a failed run should leave for the next."""
        try:
            require_writable(self.path)
        except VidsslError as error:
            raise VidsslError(f"Cannot write in {self.path}. Choose another folder with --job-folder.") from error

    def _manifest(self) -> Manifest:
        try:
            if (self.path / MANIFEST).exists():
                return Manifest.model_validate_json((self.path / MANIFEST).read_bytes())
            if not self.path.exists() or all(file.name.startswith(HIDDEN) for file in self.path.iterdir()):
                return Manifest(vidssl_job=2)
        except (OSError, ValueError):
            pass
        raise VidsslError(f"{self.path} is not a job folder of this vidssl. Choose another with --job-folder.")

    @property
    def shelf(self) -> Shelf:
        return Shelf(self.work)

    @contextmanager
    def held(self) -> Iterator[Path]:
        """Keep other runs out, and give a scratch folder. A run that fails at once leaves nothing behind."""
        created = [place for place in (self.path, *self.path.parents) if not place.exists()]
        with writing_errors(self.path), ExitStack() as stack:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / LOCK, blocking=False)
            try:
                lock.acquire()
            except Timeout:
                raise VidsslError(
                    f"Another vidssl is at work in {self.path}. Wait for it, or choose another --job-folder."
                ) from None
            stack.callback(self._remove_if_bare, created)
            stack.callback(lock.release)
            stack.callback(self._tidy, time.monotonic())
            manifest = self._manifest().model_copy(update={"vidssl_job": JOB_FORMAT})
            self.work = self.path / manifest.work
            self.worth_keeping = self.work.exists()
            self.write(MANIFEST, manifest.model_dump_json().encode() + b"\n")
            self._remove_leftovers()
            scratch = self.work / "scratch" / uuid4().hex[:12]
            scratch.mkdir(parents=True)
            yield scratch

    def write(self, name: str, content: bytes) -> Path:
        replace_whole(self.path / name, content, self.path)
        return self.path / name

    def stage(self, folder: Path) -> Path:
        """A hidden folder for files on their way into `folder`. Each run of the job finds the same one."""
        known = self._recorded(STAGED_IN)
        if (way := _way(self.path, folder)) not in known:
            self.shelf.put(STAGED_IN, [*known, way])
        return self._stage(folder)

    def publish(self, files: Sequence[Path], folder: Path, overwrite: bool) -> None:
        """Move finished files into a folder on their disk. Should the run fail, the next knows them for its own."""
        with writing_errors(folder):
            if not overwrite:
                for target in self.foreign([folder / file.name for file in files]):
                    require_absent(target)
            self.shelf.put(CLAIMS, [*self._recorded(CLAIMS), *map(stamp, files)])
            for file in files:
                file.replace(folder / file.name)
            sync(folder)

    def foreign(self, files: list[Path]) -> list[Path]:
        """Those that are not just as an unfinished run of this job left them."""
        claims = set(self._recorded(CLAIMS))
        return [file for file in files if stamp(file) not in claims]

    def drop_work(self) -> None:
        for stage in self._stages():
            shutil.rmtree(stage, ignore_errors=True)
        gc.collect()  # Windows cannot delete a file that is still mapped.
        # Deleting may take minutes, and a half-deleted job must not look like one to go on with.
        with suppress(OSError):
            self.work.rename(self._rubbish)
        for folder in (self._rubbish, self.work):
            shutil.rmtree(folder, ignore_errors=True)

    def _tidy(self, started: float) -> None:
        if not self.worth_keeping and time.monotonic() - started < SECONDS_WORTH_KEEPING:
            self.drop_work()
        self._remove_leftovers()
        for stage in self._stages():
            with suppress(OSError):  # It holds frames for the next run.
                stage.rmdir()

    def _remove_leftovers(self) -> None:
        """A worker that has outlived its run stops when it misses the scratch folder."""
        for folder in (self.work / "scratch", self._rubbish):
            shutil.rmtree(folder, ignore_errors=True)
        drafts = [*self.path.glob(f"{HIDDEN}*.draft"), *self.work.glob(f"*/{HIDDEN}*.draft")]
        for file in (*drafts, *(path for stage in self._stages() for path in stage.glob("*") if path.is_file())):
            file.unlink(missing_ok=True)

    def _remove_if_bare(self, created: list[Path]) -> None:
        if created and {file.name for file in self.path.iterdir()} <= {MANIFEST, LOCK}:
            with suppress(OSError):  # Someone else has put files there.
                for name in (MANIFEST, LOCK):
                    (self.path / name).unlink(missing_ok=True)
                for place in created:
                    place.rmdir()

    @property
    def _rubbish(self) -> Path:
        return self.work.with_suffix(".dropped")

    def _stage(self, folder: Path) -> Path:
        return folder / f"{HIDDEN}{digest(_way(folder, self.path))[:12]}"

    def _stages(self) -> list[Path]:
        return [self._stage(self.path.resolve() / way) for way in self._recorded(STAGED_IN)]

    def _recorded(self, name: str) -> list[str]:
        entry = self.shelf.get(name)
        return list(entry.facts) if entry else []


def _way(start: Path, end: Path) -> str:
    """Relative where it can be, so that a project may be moved or copied whole."""
    start, end = start.resolve(), end.resolve()
    return os.path.relpath(end, start) if start.anchor == end.anchor else str(end)
