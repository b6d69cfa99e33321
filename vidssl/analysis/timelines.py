"""Shot lists as an editor's timeline: one clip a shot, end to end, as long as the film."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import opentimelineio as otio

from vidssl.analysis.shots import Shot
from vidssl.analysis.tables import read_text
from vidssl.analysis.timecodes import frame_count
from vidssl.errors import VidsslError
from vidssl.media.source import Source
from vidssl.media.timecode import Clock

EDL_TIMECODE = re.compile(r"(?<!\S)\d\d:\d\d:\d\d[:;.]\d{2,3}(?!\S)")
ADAPTER_CLOCK = Clock(60)
"""The EDL adapter knows only broadcast rates and guesses at drop frame. It works at this rate, and we relabel."""


def timeline_text(shots: list[Shot], source: Source, kind: str) -> str:
    """The shots are in frames."""
    clock = Clock.of(source)
    if kind == "otio":
        return str(otio.adapters.write_to_string(_timeline(shots, source, clock.start, float(source.rate))))
    text = otio.adapters.write_to_string(_timeline(shots, source, 0, ADAPTER_CLOCK.rate), "cmx_3600", style="premiere")
    title, _, events = text.partition("\n")
    events = EDL_TIMECODE.sub(lambda match: clock.label(ADAPTER_CLOCK.count(match[0]) or 0), events)
    return f"{title}\nFCM: {'' if clock.drops else 'NON-'}DROP FRAME\n{events}"


def _timeline(shots: list[Shot], source: Source, start: int, rate: float) -> Any:
    def time(frames: int) -> Any:
        return otio.opentime.RationalTime(frames, rate)

    name = " ".join(source.path.name.split())
    whole = otio.opentime.TimeRange(time(start), time(shots[-1].stop))
    track = otio.schema.Track(name="Shots")
    for shot in shots:
        if shot.dissolve:
            half, kind = time(shot.dissolve), otio.schema.TransitionTypes.SMPTE_Dissolve
            track.append(otio.schema.Transition(transition_type=kind, in_offset=half, out_offset=half))
        media = otio.schema.ExternalReference(source.path.absolute().as_uri(), whole)
        span = otio.opentime.TimeRange(time(start + shot.start), time(shot.stop - shot.start))
        track.append(otio.schema.Clip(name, media, span))
    return otio.schema.Timeline(name, [track], time(start))


def timeline_starts(path: Path, source: Source, kind: str) -> dict[int, int]:
    """The first picture of each shot, with its dissolve in pictures."""
    text = read_text(path)
    try:
        timeline = _read_edl(text, source) if kind == "edl" else otio.adapters.read_from_string(text)
        tracks = [track for track in timeline.video_tracks() if len(track)]
        starts, length = _starts(tracks[0], ADAPTER_CLOCK.rate if kind == "edl" else source.rate) if tracks else ({}, 0)
    except (otio.exceptions.OTIOError, ValueError, KeyError, IndexError, AttributeError) as error:
        cause = " ".join(str(error).split())
        raise VidsslError(f"Cannot read {path} as {kind.upper()} ({cause}); export it again, or use CSV.") from error
    if len(tracks) != 1:
        raise VidsslError(f"{path} has {len(tracks)} video tracks; export a timeline with one.")
    if length != frame_count(source):
        raise VidsslError(
            f"{path} is {length} frames long and the video is {frame_count(source)}; "
            "export a timeline of the whole video, at its frame rate."
        )
    fields = source.pictures_per_frame
    return {start * fields: dissolve * fields for start, dissolve in starts.items() if start < length}


def _read_edl(text: str, source: Source) -> Any:
    clock = Clock.of(source)
    if mode := re.search(r"FCM:\s*(NON)?", text):
        clock = replace(clock, drops=not mode[1] and clock.rate % 30 == 0)

    def counted(match: re.Match[str]) -> str:
        if (count := clock.count(match[0])) is None:
            raise ValueError(f"{match[0]} is no timecode at the video's {clock.rate} frames a second")
        return ADAPTER_CLOCK.label(count)

    # Speed changes are dropped: only where events lie on the timeline matters, and that is their record times.
    lines = []
    for fields in (line.split() for line in text.splitlines()):
        if len(fields) >= 8 and fields[0].isdigit():
            lines.append(EDL_TIMECODE.sub(counted, " ".join(fields[:-4] + 2 * fields[-2:])))
    return otio.adapters.read_from_string("\n".join(lines), "cmx_3600", rate=ADAPTER_CLOCK.rate)


def _starts(track: Any, rate: Any) -> tuple[dict[int, int], int]:
    starts: dict[int, int] = {}
    position = before = after = 0.0
    for item in track:
        if isinstance(item, otio.schema.Transition):
            before, after = (offset.value_rescaled_to(float(rate)) for offset in (item.in_offset, item.out_offset))
            continue
        half = round(before + after) // 2
        starts[round(position - before) + half if position else 0] = half
        position += item.duration().value_rescaled_to(float(rate))
        before = after = 0.0
    return starts, round(position)
