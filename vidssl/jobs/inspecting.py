"""What a run would find, and what it would take."""

import os
from dataclasses import dataclass
from pathlib import Path

from vidssl.analysis.shot_lists import shot_list_format, write_shot_list
from vidssl.devices import choose_device
from vidssl.errors import VidsslError
from vidssl.jobs.estimating import Estimate, estimate
from vidssl.jobs.surveying import ShotSummary, summarise_shots, surveyed
from vidssl.media.guards import require_choice
from vidssl.media.options import ReadOptions
from vidssl.media.reading import open_source
from vidssl.media.source import Source
from vidssl.names import LARGEST_SCALE, TASK_NAMES
from vidssl.progress import Placement, Progress, tracked
from vidssl.settings import load_settings
from vidssl.tasks.catalogue import TASKS


@dataclass(frozen=True)
class Inspection:
    input: Path
    frames: int
    size: tuple[int, int]
    streams: dict[str, str]
    """Facts about the picture and the other tracks, for people to read."""
    shots: list[ShotSummary]
    references: list[Placement]
    device: str
    estimates: list[Estimate]
    shot_list: Path | None


def inspect(
    input: str | Path,
    *,
    refs: str | Path | None = None,
    shots: str | Path | None = None,
    export_shots: str | Path | None = None,
    task: str | None = None,
    preset: str | Path = "standard",
    scale: int | None = None,
    device: str = "auto",
    read: ReadOptions = Source.options,
    progress: Progress | None = None,
) -> Inspection:
    """Find the shots, place the references, and estimate one task or all. Only `export_shots` is written.

    An enlargement is estimated at `scale`, or else at that of the references, or else at 2.
    """
    progress, shot_list = progress or Progress(), Path(export_shots) if export_shots else None
    require_choice("--task", task, TASK_NAMES)
    if scale is not None and not 2 <= scale <= LARGEST_SCALE:
        raise VidsslError(f"--scale cannot be {scale}. Give 2 to {LARGEST_SCALE}.")
    if shot_list:
        shot_list_format(shot_list)
        if os.path.lexists(shot_list):
            raise VidsslError(f"{shot_list} exists already. Give --export-shots another name.")
    settings = {name: load_settings(preset, name) for name in ([task] if task else TASK_NAMES)}
    if not all(each.guided for each in settings.values()):
        raise VidsslError(
            f"Only the guided network's runs are estimated, and the preset {preset} has another. Leave it out."
        )
    chosen = choose_device(device)
    source = open_source(Path(input), read, notice=progress.notice)
    with surveyed(source, refs, shots, progress) as survey:
        if shot_list:
            write_shot_list(shot_list, survey.index, source)
        scale = scale or max(round(min((each.magnification for each in survey.references), default=0)), 2)
        estimates = [
            estimate(survey, TASKS[name], settings[name], scale, chosen)
            for name in tracked(settings, progress, "Timing this machine", len(settings))
        ]
        return Inspection(
            input=source.path,
            frames=len(source) // source.pictures_per_frame,
            size=source.size,
            streams=source.describe(),
            shots=summarise_shots(source, survey.index),
            references=survey.placements,
            device=str(chosen),
            estimates=estimates,
            shot_list=shot_list,
        )
