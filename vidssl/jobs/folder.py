"""The job folder: a run's side files, kept apart from its output."""

import gc
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from vidssl.analysis.tracking import BLOCK
from vidssl.errors import VidsslError
from vidssl.media.numbering import Pattern
from vidssl.media.staging import require_room, require_writable, staged, writing_errors
from vidssl.tasks.footage import TRACKING_PIXELS
from vidssl.tasks.task import Task

JOB_FORMAT = 1
MANIFEST = "job.json"


class JobFolder:
    """Only a folder that is new, empty or marked by vidssl is used, so no file of a user's is written over."""

    def __init__(self, output: Path, chosen: str | Path | None) -> None:
        home = output.resolve().parent if Pattern.parse(output) else output
        self.path = Path(chosen) if chosen else home.parent / f"{home.name}.vidssl"
        if self.path.exists() and not (self.path.is_dir() and (self._is_ours() or not any(self.path.iterdir()))):
            raise VidsslError(f"{self.path} is not a job folder of this vidssl. Choose another with --job-folder.")
        try:
            require_writable(self.path)
        except VidsslError as error:
            raise VidsslError(f"Cannot write in {self.path}. Choose another folder with --job-folder.") from error

    def _is_ours(self) -> bool:
        try:
            return bool(json.loads((self.path / MANIFEST).read_bytes())["vidssl_job"] == JOB_FORMAT)
        except (OSError, ValueError, KeyError, TypeError):
            return False

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Room for bulky intermediates, removed afterwards. A run that leaves nothing else leaves no folder."""
        created = [place for place in (self.path, *self.path.parents) if not place.exists()]
        with writing_errors(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            (self.path / MANIFEST).write_text(json.dumps({"vidssl_job": JOB_FORMAT}) + "\n")
        try:
            scratch = TemporaryDirectory(prefix="scratch-", dir=self.path, ignore_cleanup_errors=True)
            with scratch as work, writing_errors(self.path):
                yield Path(work)
                gc.collect()  # Windows cannot delete a file that is still mapped.
        finally:
            if created and [file.name for file in self.path.iterdir()] == [MANIFEST]:
                (self.path / MANIFEST).unlink()
                for place in created:
                    if not any(place.iterdir()):
                        place.rmdir()

    def require_room(self, needed: int) -> None:
        require_room(self.path, self.path, needed, "--job-folder")

    def write(self, name: str, content: bytes) -> Path:
        write_whole(self.path / name, content, overwrite=True)
        return self.path / name

    def write_new(self, stem: str, suffix: str, content: bytes) -> Path:
        """Under the first free number: what an earlier run left here may have taken hours."""
        names = (self.path / f"{stem}-{number}{suffix}" for number in count(1))
        path = next(name for name in names if not name.exists())
        write_whole(path, content, overwrite=False)
        return path


def scratch_bytes(task: Task, references: int, pictures: int) -> int:
    """What placed references and flow checkpoints come to."""
    # At most three half floats, and a bit for the mask.
    pair = math.ceil(math.prod(task.brief.size) * task.brief.scale**2 * 6.125)
    # Two tracks pass each picture, and each checkpoint holds two float channels.
    return references * pair + 2 * (pictures // BLOCK) * 8 * min(math.prod(task.coarse_size), TRACKING_PIXELS)


def write_whole(path: Path, content: bytes, overwrite: bool) -> None:
    with staged(path.parent, overwrite) as folder, writing_errors(path.parent):
        (folder / path.name).write_bytes(content)
