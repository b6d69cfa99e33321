"""Telling the user where the references went, and which shots have none."""

from collections.abc import Sequence

from vidssl.analysis.index import Index
from vidssl.analysis.references import Reference
from vidssl.media.source import Source
from vidssl.progress import Placement, Progress

MOST_LISTED_SHOTS = 8


def describe_placements(
    references: Sequence[Reference], source: Source, index: Index, progress: Progress
) -> list[Placement]:
    placements = [
        Placement(each.file, source.frame_number(each.picture), each.shot, round(each.fit, 3), round(each.coverage, 3))
        for each in references
    ]
    if not placements:
        return placements
    progress.placed(placements)
    covered = {reference.shot for reference in references}
    bare = [
        f"{number} (frames {source.frame_number(shot.start)}-{source.frame_number(shot.stop - 1)})"
        for number, shot in enumerate(index.shots)
        if number not in covered
    ]
    if bare:
        more = f" and {len(bare) - MOST_LISTED_SHOTS} more" if len(bare) > MOST_LISTED_SHOTS else ""
        progress.notice(
            f"Shots without a reference borrow from the most similar one: {', '.join(bare[:MOST_LISTED_SHOTS])}{more}."
        )
    return placements
