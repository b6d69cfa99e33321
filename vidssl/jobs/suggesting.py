"""Exporting the frames most worth painting."""

import os
from dataclasses import dataclass
from pathlib import Path

from vidssl.analysis.suggesting import suggest_pictures
from vidssl.errors import VidsslError
from vidssl.jobs.surveying import ShotSummary, summarise_shots, surveyed
from vidssl.media.options import ReadOptions
from vidssl.media.reading import open_source
from vidssl.media.sequence import SequenceSource
from vidssl.media.source import Source
from vidssl.media.staging import require_writable, staged
from vidssl.media.stills import still_suffix, write_still
from vidssl.progress import Placement, Progress, tracked


@dataclass(frozen=True)
class SuggestedFrame:
    file: Path
    frame: int
    shot: int


@dataclass(frozen=True)
class Suggestions:
    output: Path
    frames: list[SuggestedFrame]
    references: list[Placement]
    """Those that were there before."""
    uncovered_shots: list[ShotSummary]
    """With neither a suggested frame nor a reference."""


def suggest(
    input: str | Path,
    output: str | Path,
    *,
    count: int | None = None,
    refs: str | Path | None = None,
    shots: str | Path | None = None,
    read: ReadOptions = Source.options,
    progress: Progress | None = None,
) -> Suggestions:
    """Write `count` frames, or as many as are worth it, into the folder `output`: all of them, or none.

    With `refs`, they are the ones that add most to those references. No file is ever replaced.
    """
    progress, folder = progress or Progress(), Path(output)
    source = open_source(Path(input), read, notice=progress.notice)
    _require_usable(folder, source)
    with surveyed(source, refs, shots, progress) as survey:
        choice = suggest_pictures(source, survey.index, count, [each.picture for each in survey.references])
        # The two fields of a frame would share a name.
        files = {folder / f"frame_{source.frame_number(at):06d}{still_suffix(source)}": at for at in choice.pictures}
        if taken := next(filter(os.path.lexists, files), None):
            raise VidsslError(
                f"{taken} exists already. Choose another folder with -o, or give --refs {folder} for further frames."
            )
        if count and len(files) < count:
            progress.notice(f"Only {len(files)} of the {count} frames asked for are worth painting.")
        with staged(folder, overwrite=False) as stage:
            for file, at in tracked(files.items(), progress, "Exporting", len(files)):
                write_still(stage / file.name, next(source.read(at, at + 1)), source)
        frames = [SuggestedFrame(file, source.frame_number(at), survey.index.shot_of(at)) for file, at in files.items()]
        summaries = summarise_shots(source, survey.index)
        return Suggestions(folder, frames, survey.placements, [summaries[shot] for shot in choice.uncovered_shots])


def _require_usable(folder: Path, source: Source) -> None:
    if folder.exists() and not folder.is_dir():
        raise VidsslError(f"{folder} is a file. Give -o a folder.")
    if isinstance(source, SequenceSource) and folder.resolve() == source.files()[0].parent.resolve():
        raise VidsslError(f"{folder} holds the input's own frames. Choose another folder with -o.")
    require_writable(folder)
