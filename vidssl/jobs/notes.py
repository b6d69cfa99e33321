"""What is noted of a segment for the review page: a number for each picture, and previews of a fixed few."""

from bisect import bisect_right
from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict

from vidssl.jobs.glances import Glance, take_glance
from vidssl.rendering.finishing import Rendered
from vidssl.spreading import spread_evenly

TYPICAL, LEAST_CERTAIN = 2, 6
# The film is cut into stretches, and each offers its least certain picture: neighbours would all show one fault.
STRETCH_PICTURES, MOST_STRETCHES = 24, 60


class Notes(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")

    doubts: list[float] = []
    errors: dict[int, float] = {}
    """At the references, by their pictures."""
    typical: list[Glance] = []
    least_certain: dict[int, Glance] = {}
    """By their stretches."""

    def extend(self, later: "Notes") -> None:
        self.doubts += later.doubts
        self.errors |= later.errors
        self.typical += later.typical
        for stretch, glance in later.least_certain.items():
            if self.ranks(stretch, glance.doubt):
                self.rank(stretch, glance)

    def ranks(self, stretch: int, doubt: float) -> bool:
        """Whether a picture of this stretch would be among the least certain."""
        kept = self.least_certain
        if stretch in kept:
            return doubt > kept[stretch].doubt
        return len(kept) < LEAST_CERTAIN or doubt > min(glance.doubt for glance in kept.values())

    def rank(self, stretch: int, glance: Glance) -> None:
        ranked = sorted((self.least_certain | {stretch: glance}).items(), key=lambda each: -each[1].doubt)
        self.least_certain = dict(ranked[:LEAST_CERTAIN])


def take_notes(results: Iterable[Rendered], segment: range, film: range) -> Notes:
    """`film` is all that the run renders."""
    count = min(max(len(film) // STRETCH_PICTURES, LEAST_CERTAIN), MOST_STRETCHES)
    ends = [film.start + part * len(film) // count for part in range(1, count + 1)]
    notes, typical, worst = Notes(), spread_evenly(film, TYPICAL), None
    for result in results:
        picture = result.source.index
        notes.doubts.append(result.doubt)
        if result.reference_error is not None:
            notes.errors[picture] = result.reference_error
        if picture in typical:
            notes.typical.append(take_glance(result))
        if worst is None or result.doubt > worst.doubt:
            worst = result
        if picture + 1 in ends or picture + 1 == segment.stop:
            if notes.ranks(stretch := bisect_right(ends, picture), worst.doubt):
                notes.rank(stretch, take_glance(worst))
            worst = None
    return notes
