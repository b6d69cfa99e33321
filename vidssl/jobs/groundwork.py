"""The index and the placed references: taken from the shelf where they are on it, and put there where not."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from importlib.metadata import version
from pathlib import Path
from threading import Event

from vidssl.analysis.index import Index, index_source, keep_index, recall_index
from vidssl.analysis.placing import Placer, place_folder
from vidssl.analysis.references import Reference
from vidssl.errors import VidsslError
from vidssl.jobs.disk import index_bytes, reference_bytes, require_room_in_job
from vidssl.jobs.folder import JobFolder
from vidssl.jobs.hashing import UNREAD, digest, sha256
from vidssl.jobs.shelf import Entry, Shelf
from vidssl.media.source import Source
from vidssl.media.stills import list_stills
from vidssl.progress import Progress


@dataclass(frozen=True)
class Indexed:
    name: str
    """On the shelf. It stands for the film, how it is read, and its shots."""
    index: Index
    sha256: str


@dataclass(frozen=True)
class Placed:
    name: str
    reference: Reference
    sha256: str

    @property
    def identity(self) -> str:
        """The same for a file that is only renamed."""
        return digest(self.sha256, self.reference.picture, self.reference.fit, self.reference.coverage)


def film_hash(source: Source, shelf: Shelf, abandoned: Event | None = None) -> str | None:
    """As git does, it reads the files again only if the file system says that they have been touched.

    None if they cannot be read.
    """
    try:
        touched = _touched(source)
    except OSError:
        return None
    if (known := shelf.get("input")) and known.facts["touched"] == touched:
        return str(known.facts["sha256"])
    if (found := sha256(source.files(), abandoned)).startswith(UNREAD):
        return None
    shelf.put("input", {"touched": touched, "sha256": found})
    return found


def _touched(source: Source) -> str:
    statuses = map(Path.stat, source.files())
    return digest([(each.st_size, each.st_mtime_ns, each.st_ctime_ns, each.st_ino) for each in statuses])


def indexed(source: Source, shot_list: Path | None, folder: JobFolder, progress: Progress) -> Indexed:
    shelf = folder.shelf
    reading = asdict(source.options), source.first_number, source.first_field, shot_list and sha256([shot_list])
    with _hashing(source, shelf) as hashed:

        def name() -> str:
            return f"index-{digest(version('vidssl'), hashed(), reading)}"

        # In a new job nothing waits for the hash, and the film is read from the disk once for both.
        if any(shelf.names("index")) and (entry := shelf.get(name())):
            return Indexed(name(), recall_index(source, entry.folder), hashed())
        # Put while its folder is empty, this entry stays whole as the files grow.
        begun = f"scan-{digest(version('vidssl'), _touched(source), reading)}"
        files = (shelf.get(begun) or shelf.put(begun, folder=shelf.new_folder("index"))).folder
        written = sum(file.stat().st_size for file in files.glob("*"))
        require_room_in_job(folder.path, index_bytes(source.estimated_pictures) - written)
        index = index_source(source, files, progress, shot_list, resume=True)
        keep_index(index, source, files)
        shelf.put(name(), folder=files)
        shelf.remove(begun)
        return Indexed(name(), index, hashed())


@contextmanager
def _hashing(source: Source, shelf: Shelf) -> Iterator[Callable[[], str]]:
    """Hashes in the background. Gives a function that waits for it."""

    def wait() -> str:
        if (found := hashing.result()) is None:
            raise VidsslError(f"{source.path} cannot be read whole. Check its disk, and run again.")
        return found

    abandoned = Event()
    with ThreadPoolExecutor(1, "vidssl-hash") as pool:
        try:
            hashing = pool.submit(film_hash, source, shelf, abandoned)
            yield wait
        finally:
            abandoned.set()


def placed(
    refs: Path, source: Source, film: Indexed, scale: int | None, folder: JobFolder, progress: Progress
) -> list[Placed]:
    """Sorted by picture."""
    missing = len(list_stills(refs)) - sum(1 for _ in folder.shelf.names("reference"))
    require_room_in_job(folder.path, missing * reference_bytes(source.size, scale or 2))
    placer = _ShelvingPlacer(source, film, folder.shelf, progress)
    return [placer.placed[reference.file] for reference in place_folder(refs, placer, scale)]


def plain_facts(reference: Reference) -> dict[str, object]:
    """An entry's "reference", for `recall_reference`."""
    return {each.name: getattr(reference, each.name) for each in fields(reference) if each.type in (int, float, bool)}


def recall_reference(entry: Entry, file: Path, source: Source) -> Reference:
    facts = entry.facts["reference"]
    return Reference(file, **facts, stored=entry.folder / str(facts["picture"]), film=source)


class _ShelvingPlacer(Placer):
    def __init__(self, source: Source, film: Indexed, shelf: Shelf, progress: Progress) -> None:
        super().__init__(source, film.index, Path(), progress, source.options.ref_space)
        self._film, self._shelf = film, shelf
        self.placed: dict[Path, Placed] = {}

    def place(self, file: Path, pin: int | None, scale: int | None, only: bool = False) -> Reference:
        content = sha256([file])
        name = f"reference-{digest(self._film.name, file.name, content, pin, scale, only)}"
        if (entry := self._shelf.get(name)) is None:
            self.store = self._shelf.new_folder("reference")
            new = super().place(file, pin, scale, only)
            entry = self._shelf.put(name, {"reference": plain_facts(new), "offset": self.offset}, self.store)
        self.offset = entry.facts["offset"]
        self.placed[file] = Placed(name, recall_reference(entry, file, self.source), content)
        return self.placed[file].reference
