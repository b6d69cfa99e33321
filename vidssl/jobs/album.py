"""A folder of photographs with their references. Only names and sizes are held; pixels are read when wanted."""

import math
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from torch import Tensor

from vidssl.analysis.index import index_source
from vidssl.analysis.overlays import Still
from vidssl.analysis.placing import Placer
from vidssl.analysis.references import Reference
from vidssl.analysis.searching import Match
from vidssl.errors import VidsslError
from vidssl.jobs.groundwork import plain_facts, recall_reference
from vidssl.jobs.hashing import digest, stamp
from vidssl.jobs.shelf import Entry, Shelf
from vidssl.media.options import ReadOptions
from vidssl.media.photos import list_photos, named, open_photo, pair_by_name, upright_size
from vidssl.media.source import Source
from vidssl.progress import Placement, Progress, tracked
from vidssl.spreading import spread_evenly
from vidssl.tasks.footage import load_pair
from vidssl.tasks.task import Task
from vidssl.training.stills import Labelled, Stills

SMALLEST_SIDE = 24
MOST_FITTED_REFERENCES = 32


class Album:
    def __init__(self, folder: Path, refs: Path | None, options: ReadOptions, progress: Progress) -> None:
        self._options, self._progress = options, progress
        self.photos = list_photos(folder, progress.notice)
        self.sizes = {photo: upright_size(photo) for photo in self.photos}
        if tiny := [photo for photo, size in self.sizes.items() if min(size) < SMALLEST_SIDE]:
            raise VidsslError(f"Less than {SMALLEST_SIDE} pixels across is too small. Move away {named(tiny)}.")
        self.typical = sorted(self.photos, key=lambda photo: math.prod(self.sizes[photo]))[len(self.photos) // 2]
        stills = list_photos(refs, progress.notice) if refs else []
        self.pairs = pair_by_name(self.photos, stills)
        if refs and not self.pairs:
            raise VidsslError(f"No file in {refs} is named like one in {folder}. Give each reference its photo's name.")
        if unpaired := sorted(set(stills) - set(self.pairs.values())):
            progress.notice(f"References that are named like no photograph are left out: {named(unpaired)}.")
        self._placed: dict[Path, Entry] = {}

    @property
    def stamps(self) -> tuple[str, list[str]]:
        """They stand for the photographs, and for the references."""
        return digest(*map(_stamp, self.photos)), [_stamp(file) for file in self.pairs.values()]

    def open(self, photo: Path) -> Source:
        return open_photo(photo, self._options)

    def place(self, scale: int | None, shelf: Shelf, scratch: Path) -> tuple[list[Placement], int | None]:
        """Register and mask each reference. Gives also the factor: unless one is asked for, the smallest's."""
        for photo in tracked(self.pairs, self._progress, "Placing references", len(self.pairs)):
            self._placed[photo] = self._place(photo, scale, shelf, scratch)
        scales = {photo: entry.facts["reference"]["scale"] for photo, entry in self._placed.items()}
        scale = min(scales.values(), default=scale)
        self._placed |= {photo: self._place(photo, scale, shelf, scratch) for photo in scales if scales[photo] != scale}
        numbers, placements = {photo: number for number, photo in enumerate(self.photos)}, []
        for photo, entry in self._placed.items():
            fit, coverage = (round(entry.facts["reference"][name], 3) for name in ("fit", "coverage"))
            placements.append(Placement(self.pairs[photo], numbers[photo], numbers[photo], fit, coverage))
        return placements, scale

    def _place(self, photo: Path, scale: int | None, shelf: Shelf, scratch: Path) -> Entry:
        file = self.pairs[photo]
        name = f"reference-{digest(version('vidssl'), _stamp(photo), _stamp(file), asdict(self._options), scale)}"
        if entry := shelf.get(name):
            return entry
        with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as work:
            index = index_source(source := self.open(photo), Path(work), Progress())
            placer = _PhotoPlacer(source, index, shelf.new_folder("reference"), self._progress, self._options.ref_space)
            return shelf.put(name, {"reference": plain_facts(placer.place(file, 0, scale))}, placer.store)

    def fit(self, task: Task) -> None:
        photos = list(self._placed)
        chosen = spread_evenly(range(len(photos)), min(len(photos), MOST_FITTED_REFERENCES))
        task.fit(replace(load_pair(self._reference(photos[place]), task), picture=place) for place in sorted(chosen))

    def stills(self, task: Task) -> Stills:
        def still(photo: Path) -> Labelled:
            reference = self._reference(photo)
            own = task.for_size(reference.film.size)
            return Labelled.of(own.anchor(load_pair(reference, own)))

        def view(photo: Path) -> Tensor:
            source = self.open(photo)
            return task.for_size(source.size).view_of(next(source.read(0, 1)), {})

        unlabelled = [photo for photo in self.photos if photo not in self.pairs] or self.photos
        return Stills(task, [partial(still, each) for each in self.pairs], [partial(view, each) for each in unlabelled])

    def _reference(self, photo: Path) -> Reference:
        return recall_reference(self._placed[photo], self.pairs[photo], self.open(photo))


class _PhotoPlacer(Placer):
    def _pinned(self, file: Path, still: Still, pictures: range) -> Match:
        """Deep noise may leave no detail to match, so a reference of its photograph's shape is believed."""
        match, photo = self.finder.fit_to(still, pictures), self.source.path
        if match.overlay.is_convincing:
            return match
        if not self._has_video_shape(still):
            raise VidsslError(f"{file} cannot be lined up with {photo}. Crop or turn it to match, or remove it.")
        self.progress.notice(f"{file} does not resemble {photo}; it is used all the same, unaligned.")
        return self.finder.unmoved(still, 0)


def _stamp(file: Path) -> str:
    return digest(file.name, stamp(file.resolve()))
