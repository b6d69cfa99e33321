"""Shot lists for people to edit: CSV here, EDL and OTIO in `timelines`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from vidssl.analysis.shots import Shot, shots_from_starts
from vidssl.analysis.tables import read_table, read_text, whole_number
from vidssl.analysis.timecodes import frame_count, written_picture
from vidssl.errors import VidsslError
from vidssl.media.source import Source
from vidssl.media.timecode import Clock

if TYPE_CHECKING:
    from vidssl.analysis.index import Index

VERSION = 1
COLUMN_NAMES = {
    "first": "first frame",
    "start": "first frame",
    "firstframe": "first frame",
    "dissolve frames": "dissolve",
}


def shot_list_format(path: Path) -> str:
    if path.suffix.lower() not in (".csv", ".edl", ".otio"):
        raise VidsslError(f"{path} is not a kind of shot list that vidssl knows; end its name in .csv, .edl or .otio.")
    return path.suffix.lower()[1:]


def write_shot_list(path: Path, index: "Index", source: Source) -> None:
    """Write the format that the suffix names. An existing file is never replaced."""
    kind, fields = shot_list_format(path), source.pictures_per_frame
    starts = {shot.start // fields: shot.dissolve // fields for shot in index.shots}
    shots = shots_from_starts(starts, frame_count(source))
    if kind == "csv":
        text = _csv(shots, source)
    else:
        from vidssl.analysis.timelines import timeline_text

        text = timeline_text(shots, source, kind)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise VidsslError(f"Cannot write {path} ({error.strerror}); choose another name.") from error


def read_shot_list(path: Path, source: Source) -> list[Shot]:
    kind = shot_list_format(path)
    if kind == "csv":
        starts = _csv_starts(path, source)
    else:
        from vidssl.analysis.timelines import timeline_starts

        starts = timeline_starts(path, source, kind)
    return shots_from_starts(starts, len(source))


def _csv(shots: list[Shot], source: Source) -> str:
    """Numbers and timecodes only, so that no cell can be taken for a formula."""
    clock = Clock.of(source)
    lines = [f"# vidssl shot list version {VERSION}", "shot,first_frame,timecode,dissolve"]
    for number, shot in enumerate(shots):
        lines.append(f'{number},{source.first_number + shot.start},"{clock.label(shot.start)}",{shot.dissolve}')
    return "\n".join(lines) + "\n"


def _csv_starts(path: Path, source: Source) -> dict[int, int]:
    version = re.search(r"vidssl shot list version (\d+)", read_text(path))
    if version and int(version[1]) > VERSION:
        raise VidsslError(f"{path} is a version {version[1]} shot list, from a newer vidssl; upgrade vidssl.")
    starts: dict[int, int] = {}
    for row in read_table(path, ["first_frame"], COLUMN_NAMES):
        given = [row.cells[name] for name in ("first frame", "timecode") if row.cells.get(name)] or [""]
        start, *also = (written_picture(text, source, row.where) for text in given)
        if also and also != [start]:
            raise VidsslError(
                f"{row.where}: frame {given[0]} is not at {given[1]}; empty the cell that is out of date."
            )
        if start in starts:
            raise VidsslError(f"{row.where}: two shots start at frame {given[0]}; remove one.")
        dissolve = whole_number(row.cells.get("dissolve") or "0")
        if dissolve is None:
            raise VidsslError(f"{row.where}: a dissolve of {row.cells['dissolve']!r}; write whole frames, or 0.")
        starts[start] = dissolve * source.pictures_per_frame
    if not starts:
        raise VidsslError(f"{path} lists no shots; add a row for each shot's first frame.")
    return starts
