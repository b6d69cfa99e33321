"""Put each reference in a folder on its picture."""

from pathlib import Path
from tempfile import mkdtemp

from vidssl.analysis.index import Index
from vidssl.analysis.looks import box_slices
from vidssl.analysis.naming import PINS, named_pictures, read_pins
from vidssl.analysis.overlays import Still
from vidssl.analysis.pairing import make_pair
from vidssl.analysis.references import Reference
from vidssl.analysis.searching import Finder, Match
from vidssl.analysis.warps import STRETCH
from vidssl.errors import VidsslError
from vidssl.media.source import Source
from vidssl.media.stills import list_stills, read_still
from vidssl.names import LARGEST_SCALE
from vidssl.progress import Progress, tracked

LEAST_COVERAGE = 0.005


def place_references(
    folder: Path,
    source: Source,
    index: Index,
    work: Path,
    progress: Progress,
    *,
    scale: int | None = 1,
    space: str | None = None,
) -> list[Reference]:
    """Find, register and mask every still in the folder. Sorted by picture; their pixels stay in `work`.

    Targets are `scale` times the video's size. None takes the factor from the references.
    """
    work.mkdir(parents=True, exist_ok=True)
    store = Path(mkdtemp(prefix="references-", dir=work))
    return place_folder(folder, Placer(source, index, store, progress, space), scale)


def place_folder(folder: Path, placer: "Placer", scale: int | None) -> list[Reference]:
    source, files = placer.source, list_stills(folder)
    if not files:
        raise VidsslError(f"There are no references in {folder}; put at least one still there.")
    pins = read_pins(folder, files, source)
    placed: dict[int, Reference] = {}
    for file in tracked(files, placer.progress, "Placing references", len(files)):
        reference = placer.place(file, pins.get(file), scale)
        if rival := placed.get(reference.picture):
            raise VidsslError(
                f"{rival.file} and {file} both show frame {source.frame_number(reference.picture)}; "
                f"remove one, merge them into one file, or give each its own frame in {folder / PINS}."
            )
        placed[reference.picture] = reference
    # The smallest decides, since an enlarged reference would teach blur.
    common = min(reference.scale for reference in placed.values())
    return [
        reference if reference.scale == common else placer.place(reference.file, picture, common, only=True)
        for picture, reference in sorted(placed.items())
    ]


class Placer:
    def __init__(self, source: Source, index: Index, store: Path, progress: Progress, space: str | None) -> None:
        self.source, self.index, self.store, self.progress, self.space = source, index, store, progress, space
        self.finder = Finder(source, index)
        self.offset = 0
        """From the last name's number to its picture: files counted from 1, or on another master, share it."""

    def place(self, file: Path, pin: int | None, scale: int | None, only: bool = False) -> Reference:
        """`pin` is the frame's first picture or, with `only`, the very picture."""
        source = self.source
        picture = read_still(file, source, self.space)
        still = Still(picture, source.size)
        if not still.opaque.any():
            raise VidsslError(f"{file} is wholly transparent; paint it or remove it.")
        if pin is None:
            match = self._found(file, still)
        else:
            match = self._pinned(file, still, range(pin, pin + (1 if only else source.pictures_per_frame)))
        trusted = pin is not None and not match.overlay.is_convincing
        spans = match.overlay.warp.spans(still.size)
        magnification = min(span / side for span, side in zip(spans, source.size, strict=True))
        scale = scale or _whole_scale(file, magnification)
        pair = make_pair(picture, still, match, self.index.picture_area, scale, trusted)
        coverage = float(pair.mask[0, ::scale, ::scale][box_slices(self.index.picture_area)].mean())
        if coverage < LEAST_COVERAGE:
            frame = source.frame_number(match.picture)
            raise VidsslError(f"Almost nothing in {file} agrees with frame {frame}; remove it, or make it again.")
        stored = self.store / str(match.picture)
        pair.save(stored)
        exact = match.overlay.warp is STRETCH and pair.target.shape == picture.rgb.shape
        shot = self.index.shot_of(match.picture)
        fit = match.overlay.fit
        return Reference(file, match.picture, shot, fit, scale, magnification, coverage, exact, stored, source)

    def _found(self, file: Path, still: Still) -> Match:
        named = named_pictures(file, self.source)
        hints = [*named, *(picture + self.offset for picture in named[:1])]
        hints = [hint for hint in dict.fromkeys(hints) if 0 <= hint < len(self.source)]
        match = self.finder.find(still, hints)
        if hints and self._name_stands(still, hints[0], match):
            return self.finder.unmoved(still, hints[0])
        if not match.overlay.is_convincing:
            raise VidsslError(
                f"{file} matches no frame of {self.source.path.name}; remove it, or give its frame in "
                f"{file.parent / PINS} (columns: file,frame)."
            )
        if named and match.picture not in named:
            self.offset = match.picture - named[0]
        return match

    def _name_stands(self, still: Still, named: int, match: Match) -> bool:
        """Deep noise or a fade may leave no detail to match. One named picture needs less proof than a search."""
        outshone = self.index.levels[named] < 0.9 and match.overlay.fit < 0.85
        doubtful = outshone or not match.overlay.is_convincing
        return doubtful and self._has_video_shape(still) and self.finder.broadly_agrees(still, named)

    def _pinned(self, file: Path, still: Still, pictures: range) -> Match:
        """A pin is obeyed even where the pictures cannot confirm it, if the still has the video's shape."""
        match = self.finder.fit_to(still, pictures)
        if match.overlay.is_convincing:
            return match
        frame = self.source.frame_number(match.picture)
        if not self._has_video_shape(still):
            raise VidsslError(
                f"{file} cannot be lined up with frame {frame}; correct the frame in {PINS}, "
                "or crop the file to exactly what the video shows."
            )
        self.progress.notice(f"{file.name} does not resemble frame {frame}; it is used there, as pinned, unaligned.")
        return self.finder.unmoved(still, match.picture)

    def _has_video_shape(self, still: Still) -> bool:
        stretch = still.size[0] / still.size[1] * self.source.size[1] / self.source.size[0]
        return min(abs(stretch - 1), abs(stretch / self.source.pixel_aspect - 1)) < 0.01


def _whole_scale(file: Path, magnification: float) -> int:
    scale = int(magnification * 1.03) if magnification % 1 > 0.5 else int(magnification)
    if scale < 2:
        raise VidsslError(
            f"{file} is {magnification:.2g} times the video's size, too small to set the factor; "
            "use larger references, or give --scale."
        )
    if scale > LARGEST_SCALE:
        raise VidsslError(
            f"{file} is {scale} times the video's size, past the limit of {LARGEST_SCALE}; give --scale or --size."
        )
    return scale
