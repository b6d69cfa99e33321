"""The stretches in which a film is rendered. They depend on the film alone, so every run cuts it alike."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from vidssl.analysis.index import Index
from vidssl.jobs.course import Course
from vidssl.jobs.hashing import digest, stamp
from vidssl.jobs.shelf import Shelf
from vidssl.tasks.footage import Footage

SEGMENT_FRAMES = 240
"""About the distance between an encoder's own keyframes, so that the joins cost few bits."""
LONGEST_DETOUR = 8


@dataclass(frozen=True)
class Segment:
    name: str
    """On the shelf."""
    pictures: range
    networks: dict[int, str]
    """For each shot that shows in it."""


def plan_segments(footage: Footage, pictures: range, course: Course, basis: str) -> list[Segment]:
    """`basis` stands for all that rendering depends on, but for the course."""
    index, segments = footage.index, []
    assigned = shots_in(index, pictures)
    for part in cut(index, pictures, footage.source.pictures_per_output_frame):
        near = range(max(index.shot_of(part[0]) - 1, 0), min(index.shot_of(part[-1]) + 2, len(index.shots)))
        shown = [shot for shot in near if footage.span(shot).start < part.stop and part.start < footage.span(shot).stop]
        # At the ends of --frames, a shot that is not studied may dissolve into one that is.
        networks = {shot: course.shots[min(max(shot, assigned[0]), assigned[-1])].network for shot in shown}
        guides = [course.shots[shot].guides if shot in assigned else course.fit for shot in shown]
        name = digest(basis, course.first_fit, part.start, part.stop, networks, guides)
        segments.append(Segment(f"segment-{name}", part, networks))
    return segments


def shots_in(index: Index, pictures: range) -> range:
    return range(index.shot_of(pictures[0]), index.shot_of(pictures[-1]) + 1)


def cut(index: Index, pictures: range, step: int) -> Iterator[range]:
    """At multiples of `step`. What two shots share is a segment of its own, so that neither's redoing takes more."""
    changes = [shot.start + side * shot.dissolve for shot in index.shots for side in (-1, 1)]
    edges = {step * rounded(change / step) for change in changes for rounded in (math.floor, math.ceil)}
    for start, stop in pairwise(sorted({pictures.start, pictures.stop} | {edge for edge in edges if edge in pictures})):
        frames = (stop - start) // step
        parts = math.ceil(frames / SEGMENT_FRAMES)
        inner = {_fresh(index, start + step * (part * frames // parts), stop, step) for part in range(1, parts)}
        yield from (range(*ends) for ends in pairwise(sorted({start, stop, *inner})))


def _fresh(index: Index, picture: int, stop: int, step: int) -> int:
    """A picture that repeats the one before gets its answer, which it can only do in the same segment."""
    later = range(picture, stop, step)[:LONGEST_DETOUR]
    return next((each for each in later if not index.repeats[each]), picture)


def is_rendered(segment: Segment, shelf: Shelf, store: Path, output: Path) -> bool:
    """Whether its files are as they were written: in `store`, or else moved into the `output` folder."""
    if (entry := shelf.get(segment.name)) is None:
        return False
    own = store / entry.folder.name
    return all((stamp(own / name) or stamp(output / name)) == written for name, written in entry.facts.items())
