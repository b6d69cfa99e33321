"""A folder of unrelated photographs: listing them, pairing them by name, and writing each as it came."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from vidssl.errors import VidsslError
from vidssl.frames import Size, resize
from vidssl.media.image_files import CAMERA_SUFFIXES, read_header
from vidssl.media.image_writing import JPEG_SUFFIXES, WRITABLE_SUFFIXES, image_storage, to_pixels, write_image
from vidssl.media.options import ReadOptions
from vidssl.media.pictures import Picture
from vidssl.media.sequence import SequenceSource
from vidssl.media.source import SILENT, Notice, Source
from vidssl.media.staging import sync
from vidssl.media.stills import image_files

MOST_NAMED = 5


def list_photos(folder: Path, notice: Notice) -> list[Path]:
    """By name. A camera's raw file is passed over where its developed twin lies beside it."""
    files = image_files(folder)
    developed = {_key(file) for file in files if file.suffix.lower() not in CAMERA_SUFFIXES}
    twins = {file for file in files if file.suffix.lower() in CAMERA_SUFFIXES and _key(file) in developed}
    if twins:
        notice(f"Camera files that have a developed twin are left out: {named(sorted(twins))}.")
    if not files:
        raise VidsslError(f"There are no pictures in {folder}. Give their own folder; subfolders are not read.")
    return [file for file in files if file not in twins]


def pair_by_name(photos: Sequence[Path], others: Sequence[Path]) -> dict[Path, Path]:
    """For each photograph that has one, the other file of its name. Case and extension count only to settle a tie."""
    namesakes: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for side, files in enumerate((photos, others)):
        for file in files:
            namesakes[_key(file)][side].append(file)
    pairs = {}
    for ours, theirs in namesakes.values():
        for other in theirs if ours else ():
            fitting = ours if len(ours) == 1 else [photo for photo in ours if photo.name == other.name]
            if not fitting or fitting[0] in pairs:
                raise VidsslError(f"It is not clear which of {named([*ours, *theirs])} go together. Rename one.")
            pairs[fitting[0]] = other
    return dict(sorted(pairs.items()))


def named(files: Sequence[Path]) -> str:
    more = f" and {len(files) - MOST_NAMED} more" if len(files) > MOST_NAMED else ""
    return ", ".join(file.name for file in files[:MOST_NAMED]) + more


def upright_size(photo: Path) -> Size:
    """From its header alone."""
    spec = read_header(photo)
    return (spec.height, spec.width) if spec.get_int_attribute("Orientation", 1) > 4 else (spec.width, spec.height)


def open_photo(photo: Path, options: ReadOptions = Source.options) -> Source:
    """As a film of one picture."""
    return SequenceSource(photo, {0: photo}, None, options, SILENT)


def output_name(photo: Path) -> str:
    """Its own, unless it is of a kind that vidssl does not write."""
    return photo.name if photo.suffix.lower() in WRITABLE_SUFFIXES + JPEG_SUFFIXES else f"{photo.stem}.png"


def write_photo(path: Path, picture: Picture, source: Source, colour: bool) -> None:
    """Upright, with the depth, the profile and the metadata of its source. Raises OSError."""
    suffix = path.suffix.lower()
    storage = image_storage(suffix, source.storage, colour)
    header = read_header(source.path) if source.path.suffix.lower() == suffix else None
    if header:
        header.erase_attribute("Exif:Pixel[XY]Dimension")
    alpha = None if picture.alpha is None else resize(picture.alpha[None], picture.size)[0].to(picture.rgb.device)
    write_image(path, to_pixels(picture.rgb, alpha, storage, suffix), storage, float(source.pixel_aspect), header)
    sync(path)


def _key(file: Path) -> str:
    """macOS spells accents in two characters where other systems use one."""
    return unicodedata.normalize("NFC", file.stem).casefold()
