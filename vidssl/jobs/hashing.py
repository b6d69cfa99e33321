"""Fingerprints of a run's inputs."""

import hashlib
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from threading import Event, Thread

CHUNK_BYTES = 2**22


def sha256(files: Iterable[Path], abandoned: Event | None = None) -> str:
    """Of the files joined end to end. One that has gone must not cost a finished render its page."""
    digest = hashlib.sha256()
    try:
        for file in files:
            with file.open("rb") as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    if abandoned and abandoned.is_set():
                        return "not read"
                    digest.update(chunk)
    except OSError as error:
        return f"not read ({error.strerror})"
    return digest.hexdigest()


class BackgroundHashes:
    """Reads while other work goes on, and gives up once nobody holds it."""

    def __init__(self, inputs: Mapping[Path, Sequence[Path]]) -> None:
        hashes: dict[Path, str] = {}
        abandoned = Event()
        weakref.finalize(self, abandoned.set)

        def work() -> None:
            hashes.update({name: sha256(files, abandoned) for name, files in inputs.items()})

        self._hashes, self._thread = hashes, Thread(target=work, name="vidssl-hash", daemon=True)
        self._thread.start()

    def wait(self) -> dict[Path, str]:
        self._thread.join()
        return self._hashes
