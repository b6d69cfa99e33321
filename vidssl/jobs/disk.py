"""The room that a run needs."""

import math
from pathlib import Path

from vidssl.analysis.glimpses import THUMBNAIL_PIXELS
from vidssl.analysis.looks import SIGNATURE_SIZE
from vidssl.analysis.tracking import BLOCK
from vidssl.frames import Size
from vidssl.media.output import OutputPlan
from vidssl.media.staging import nearest_existing, require_room
from vidssl.tasks.footage import TRACKING_PIXELS
from vidssl.tasks.task import Task


def index_bytes(pictures: int) -> int:
    return pictures * (3 * THUMBNAIL_PIXELS + 4 * math.prod(SIGNATURE_SIZE))


def reference_bytes(size: Size, scale: int) -> int:
    """At most 16 bits for each of three channels, and one for the mask."""
    return math.ceil(math.prod(size) * scale**2 * 6.125)


def track_bytes(task: Task, pictures: int) -> int:
    """Two tracks pass each picture of the shots in hand, and each checkpoint holds two channels of 16 bits."""
    return (
        2 * (pictures // BLOCK) * 4 * min(round(math.prod(task.coarse_size) * task.brief.tracking**2), TRACKING_PIXELS)
    )


def require_room_in_job(folder: Path, needed: int) -> None:
    require_room(folder, folder, needed, "--job-folder")


def require_room_to_render(output: OutputPlan, size: Size, share: float, folder: Path, scratch: int) -> None:
    """`share` of the output is yet to be rendered. A video is on the disk twice while its segments are joined."""
    whole = output.estimated_bytes(size)
    segments = round(share * whole)
    in_job, at_output = (scratch + segments, whole) if output.joins_segments else (scratch, segments)
    require_room_in_job(folder, in_job)
    one_disk = len({nearest_existing(place).stat().st_dev for place in (folder, output.path.parent)}) == 1
    require_room(output.path, output.path.parent, at_output + in_job * one_disk, "-o")
