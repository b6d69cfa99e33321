"""Finished pieces of work. Each is named for all that it was made from, so a stale one is never asked for."""

import json
import shutil
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from vidssl.media.staging import replace_whole, sync


@dataclass(frozen=True)
class Entry:
    facts: Any
    folder: Path


class Shelf:
    """An entry is there whole or not at all. Several processes may put entries at once, even the same one."""

    def __init__(self, root: Path) -> None:
        self._records, self._folders = root / "records", root / "files"

    def new_folder(self, kind: str) -> Path:
        """For the files of an entry that is being made."""
        folder = self._folders / f"{kind}-{uuid4().hex[:12]}"
        folder.mkdir(parents=True)
        return folder

    def put(self, name: str, facts: Any = None, folder: Path | None = None) -> Entry:
        """`facts` are plain values."""
        sizes = {}
        if folder:
            for path in (*folder.rglob("*"), folder, folder.parent):
                sync(path)
                if path.is_file():
                    sizes[path.relative_to(folder).as_posix()] = path.stat().st_size
        self._records.mkdir(exist_ok=True)
        record = {"facts": facts, "folder": folder.name if folder else "", "sizes": sizes}
        replace_whole(self._records / name, json.dumps(record).encode(), self._records)
        return Entry(facts, folder or self._folders)

    def get(self, name: str) -> Entry | None:
        """None also if any of its files has been cut short or removed since."""
        try:
            record = json.loads((self._records / name).read_bytes())
            folder = self._folders / Path(record["folder"]).name
            whole = all((folder / file).stat().st_size == size for file, size in record["sizes"].items())
        except (FileNotFoundError, ValueError):
            return None
        return Entry(record["facts"], folder) if whole else None

    def __getitem__(self, name: str) -> Entry:
        if (entry := self.get(name)) is None:
            raise OSError(f"{self._records / name} or its files have gone")
        return entry

    def names(self, kind: str = "") -> Iterator[str]:
        return (record.name for record in self._records.glob(f"{kind}*"))

    def remove(self, name: str) -> None:
        """Its files go with the next sweep."""
        (self._records / name).unlink(missing_ok=True)

    def sweep(self, annex: Path) -> None:
        """Delete the folders that no entry has, and their namesakes in `annex`."""
        used = {entry.folder.name for name in self.names() if (entry := self.get(name))}
        for parent in (self._folders, annex):
            _delete_others(parent, used)


def _delete_others(parent: Path, names: Container[str]) -> None:
    for path in parent.glob("*"):
        if path.name not in names:
            shutil.rmtree(path, ignore_errors=True)
