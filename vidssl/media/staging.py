"""Files appear under their final names only when all of them are complete."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from vidssl.errors import VidsslError

HIDDEN = ".vidssl-"
"""Begins the name of whatever vidssl puts, for a while, among a user's files."""


def nearest_existing(folder: Path) -> Path:
    return next(place for place in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(place))


def require_writable(folder: Path) -> None:
    """Try it: permissions alone say nothing of read-only mounts and shares."""
    with writing_errors(folder), tempfile.TemporaryFile(dir=nearest_existing(folder)):
        pass


def require_room(path: Path, folder: Path, needed: int, option: str) -> None:
    """`path` will take that many bytes in `folder`, and `option` moves it to another disk."""
    if needed > (free := shutil.disk_usage(nearest_existing(folder)).free):
        raise VidsslError(
            f"{path} needs about {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free. "
            f"Free some space, or choose another disk with {option}."
        )


def require_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise VidsslError(f"{path} exists already. Pass --overwrite to replace it, or choose another name with -o.")


@contextmanager
def writing_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VidsslError(
            f"Cannot write in {folder} ({error.strerror or error}). Free some space, or choose another folder with -o."
        ) from error


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, would survive a power cut."""
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder, and journals its names.
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_whole(path: Path, content: bytes, scratch: Path) -> None:
    """Whatever happens, the file holds its old content or the new. `scratch` is a folder on the same disk."""
    draft = scratch / f"{HIDDEN}{uuid4().hex}.draft"
    draft.write_bytes(content)
    sync(draft)
    draft.replace(path)
    sync(path.parent)


@contextmanager
def staged(folder: Path, overwrite: bool) -> Iterator[Path]:
    """A hidden folder inside `folder`, whose files move up when the block ends well, and vanish otherwise."""
    created = [place for place in (folder, *folder.parents) if not place.exists()]
    try:
        with writing_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
            stage = tempfile.TemporaryDirectory(prefix=HIDDEN, dir=folder)
        with stage as name:
            yield Path(name)
            with writing_errors(folder):
                _publish(sorted(Path(name).iterdir()), folder, overwrite)
    except BaseException:
        for place in created:
            with suppress(OSError):  # Someone else has put files there.
                place.rmdir()
        raise


def _publish(files: list[Path], folder: Path, overwrite: bool) -> None:
    if not overwrite:
        for file in files:
            require_absent(folder / file.name)
    new = [folder / file.name for file in files if not os.path.lexists(folder / file.name)]
    try:
        for file in files:
            file.replace(folder / file.name)
    except BaseException:
        for path in new:
            path.unlink(missing_ok=True)
        raise
