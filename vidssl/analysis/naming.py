"""What a reference's name, or the table of pins, says about its frame."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from vidssl.analysis.tables import read_table
from vidssl.analysis.timecodes import written_picture
from vidssl.errors import VidsslError
from vidssl.media.source import Source
from vidssl.media.timecode import TIMECODE, Clock

PINS = "pins.csv"
COLUMN_NAMES = dict.fromkeys(("filename", "file name", "name", "reference"), "file") | dict.fromkeys(
    ("frame number", "timecode"), "frame"
)


def named_pictures(file: Path, source: Source) -> list[int]:
    """The pictures that a name may stand for, the likeliest first. They may lie outside the film."""
    clock = Clock.of(source)
    counts = [count for count in (clock.offset(file.stem), clock.count(file.stem)) if count is not None]
    # Padded numbers are frames; short ones are as often versions or takes.
    numbers = sorted(re.findall(r"\d{1,12}", TIMECODE.sub("", file.stem))[::-1], key=len, reverse=True)[:2]
    pictures = [count * source.pictures_per_frame for count in counts]
    return pictures + [source.picture_index(int(number)) for number in numbers]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def read_pins(folder: Path, files: Sequence[Path], source: Source) -> dict[Path, int]:
    """The first picture of the frame that each pinned file belongs to."""
    pins: dict[Path, int] = {}
    # Windows hides the .txt that Notepad adds.
    for table in sorted(path for path in folder.iterdir() if path.name.lower() in (PINS, PINS + ".txt")):
        for row in read_table(table, ["file", "frame"], COLUMN_NAMES):
            name = PureWindowsPath(row.cells["file"]).name
            named = [file for file in files if file.name == name] or [
                file for file in files if _plain(name) in (_plain(file.name), _plain(file.stem))
            ]
            if len(named) != 1:
                problem = "fits several references" if named else f"is no reference in {folder}"
                raise VidsslError(f"{row.where}: {name!r} {problem}; write the file's whole name.")
            picture = written_picture(row.cells["frame"], source, row.where)
            if pins.setdefault(named[0], picture) != picture:
                raise VidsslError(f"{row.where}: {name} is pinned to two frames; remove one row.")
    return pins
