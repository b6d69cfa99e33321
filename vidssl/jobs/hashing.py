"""Fingerprints, by which work is known to belong to the same inputs."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from threading import Event

CHUNK_BYTES = 2**22
UNREAD = "not read"


def digest(*values: object) -> str:
    """Of plain values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:24]


def sha256(files: Iterable[Path], abandoned: Event | None = None) -> str:
    """Of the files joined end to end. One that cannot be read is left for its reader to complain of."""
    hashed = hashlib.sha256()
    try:
        for file in files:
            with file.open("rb") as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    if abandoned and abandoned.is_set():
                        return UNREAD
                    hashed.update(chunk)
    except OSError as error:
        return f"{UNREAD} ({error.strerror})"
    return hashed.hexdigest()


def stamp(file: Path) -> str | None:
    """Knows a file that vidssl wrote, without reading it, wherever it has been moved. None if there is none."""
    if not os.path.lexists(file):
        return None
    status = file.lstat()
    return digest(file.name, status.st_size, status.st_mtime_ns)
