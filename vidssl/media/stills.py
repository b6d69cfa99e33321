"""Reference stills, in the same working encoding as the footage."""

from dataclasses import replace
from pathlib import Path

from vidssl.errors import VidsslError
from vidssl.media.guards import require_choice
from vidssl.media.icc import convert_profile
from vidssl.media.image_files import CAMERA_SUFFIXES, READABLE_SUFFIXES, read_image, require_readable
from vidssl.media.image_writing import WRITABLE_SUFFIXES, image_storage, to_pixels, write_image
from vidssl.media.options import SPACES
from vidssl.media.pictures import Picture
from vidssl.media.source import Source, Storage
from vidssl.media.staging import staged


def list_stills(folder: Path) -> list[Path]:
    """`image_files`, all of which must be of kinds that can be read."""
    stills = image_files(folder)
    for still in stills:
        require_readable(still)
    return stills


def image_files(folder: Path) -> list[Path]:
    """The images in a folder, by name. Hidden files, side files and sub-folders are passed over."""
    try:
        files = sorted(file for file in folder.iterdir() if not file.name.startswith(".") and not file.is_dir())
    except OSError as error:
        raise VidsslError(
            f"{folder} cannot be read as a folder ({error.strerror}). Give a folder of images."
        ) from error
    return [file for file in files if file.suffix.lower() in READABLE_SUFFIXES | CAMERA_SUFFIXES]


def read_still(path: Path, source: Source | None = None, space: str | None = None) -> Picture:
    """At full depth, upright, with its ICC profile applied and straight alpha. `space` overrides the file's own."""
    require_choice("--ref-space", space, SPACES)
    image = read_image(path)
    space = space or _assumed_space(path, source) or image.storage.space
    rgb, alpha = image.rgb(space), image.alpha()
    if space == "display":
        rgb = convert_profile(path, rgb, image.storage.icc_profile, source.storage if source else Storage())
    return Picture(0, rgb, alpha)


def still_suffix(source: Source) -> str:
    """The kind of file that holds one of the source's pictures without loss."""
    if (own := source.files()[0].suffix.lower()) in WRITABLE_SUFFIXES:
        return own
    return (
        ".exr"
        if source.storage.floating
        else {"display": ".png", "log": ".dpx", "linear": ".exr"}[source.storage.space]
    )


def write_still(path: Path, picture: Picture, source: Source) -> None:
    """Export a picture so that `read_still` gives it back. Never writes over a file."""
    suffix = path.suffix.lower()
    if suffix not in WRITABLE_SUFFIXES:
        raise VidsslError(f"{path} is not a kind of still that vidssl writes. Use {', '.join(WRITABLE_SUFFIXES)}.")
    if path.exists():
        raise VidsslError(f"{path} exists already. Move it, or choose another folder with -o.")
    # In colour even from grey footage, because people paint on these.
    storage = image_storage(suffix, replace(source.storage, grey=False, alpha=picture.alpha is not None))
    tagged = "linear" if suffix == ".exr" else "log" if (suffix, storage.space) == (".dpx", "log") else "display"
    storage = replace(storage, space=_assumed_space(path, source) or tagged)
    if storage.icc_profile and source.storage.grey:
        storage = replace(storage, icc_profile=None)
    with staged(path.parent, overwrite=False) as folder:
        pixels = to_pixels(picture.rgb, picture.alpha, storage, suffix)
        write_image(folder / path.name, pixels, storage, float(source.pixel_aspect))


def _assumed_space(path: Path, source: Source | None) -> str | None:
    """What the user said, or the source's space for a file of the same kind as its frames."""
    if source is None:
        return None
    same_kind = path.suffix.lower() == source.files()[0].suffix.lower()
    return source.options.ref_space or (source.storage.space if same_kind else None)
