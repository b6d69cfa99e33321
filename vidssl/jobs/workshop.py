"""The units of work: training a network, and rendering a segment. One process and a cluster run the same ones."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import torch

from vidssl.analysis.index import Index, recall_index
from vidssl.analysis.references import Reference
from vidssl.errors import VidsslError
from vidssl.jobs.course import Lesson
from vidssl.jobs.folder import JobFolder
from vidssl.jobs.glances import contact_sheet
from vidssl.jobs.groundwork import recall_reference
from vidssl.jobs.hashing import stamp
from vidssl.jobs.job import Job
from vidssl.jobs.memory import give_memory_back
from vidssl.jobs.notes import take_notes
from vidssl.jobs.planning import open_media
from vidssl.jobs.segments import Segment
from vidssl.jobs.shelf import Shelf
from vidssl.jobs.tensors import adopt_fit, get_tensors, put_tensors
from vidssl.media.output import OutputPlan
from vidssl.media.source import SILENT, Source
from vidssl.media.staging import sync, writing_errors
from vidssl.networks.base import Assembly
from vidssl.networks.designs import Design
from vidssl.networks.models import build_network
from vidssl.networks.pretrained import Pretrained
from vidssl.progress import Progress, tracked
from vidssl.rendering.finishing import Finish, Rendered
from vidssl.rendering.renderer import Renderer
from vidssl.settings import Settings
from vidssl.tasks.catalogue import TASKS
from vidssl.tasks.footage import Footage
from vidssl.tasks.task import Brief, Task
from vidssl.training.checkpoints import Checkpoint
from vidssl.training.curves import Curves
from vidssl.training.trainer import train

Unit = Lesson | Segment
NOTES, CHECKPOINTS = "notes.json", "checkpoints"
# Starting afresh takes a fifth of a second, which a clip of many short shots would feel.
SHORT_CLIP_PICTURES = 360


@dataclass(frozen=True)
class Briefing:
    """All that another process needs to take part in a run. Its paths are absolute; its names are on the shelf."""

    job: Job
    settings: Settings
    brief: Brief
    finish: Finish
    pictures: range
    index: str
    references: dict[Path, str]
    fit: str
    first_look: str | None
    """The lesson that writes the contact sheet."""
    store: Path
    """Where segments keep their frames."""
    scratch: Path
    """It is there for as long as the run lasts."""
    software: list[str]


def software(output: OutputPlan) -> list[str]:
    return [f"vidssl {version('vidssl')}", *output.recipe]


def shelve_trained(shelf: Shelf, name: str, net: Assembly, curves: Curves, checkpoint: Checkpoint) -> None:
    # Kept, it would spoil the run that follows the advice below.
    if sound := all(weight.isfinite().all() for weight in net.parameters()):
        put_tensors(shelf, name, net.state_dict(), curves)
    checkpoint.remove()
    if not sound:
        raise VidsslError(
            "Training ended in NaN or infinite values. "
            "Run again with another --seed or a lower learning_rate, or with --device cpu."
        )


class Workshop:
    """One unit at a time."""

    def __init__(
        self,
        briefing: Briefing,
        source: Source,
        index: Index,
        references: list[Reference],
        task: Task,
        output: OutputPlan,
    ) -> None:
        self.briefing, self.task = briefing, task
        self._source, self._index, self._references, self._output = source, index, references, output
        self._folder = JobFolder(output.path, briefing.job.job_folder)
        self._shelf = self._folder.shelf
        self._in_hand: Footage | None = None
        self._shots_in_hand: set[int] = set()
        self._flows = briefing.scratch / uuid4().hex[:12]

    @classmethod
    def open(cls, briefing: Briefing, device: torch.device) -> "Workshop":
        """In a process that has only the briefing."""
        job, kind = briefing.job, TASKS[briefing.job.task]
        # Only the run itself puts files in place, and it has checked that it may.
        source, output = open_media(replace(job, write=replace(job.write, overwrite=True)), SILENT)
        if strange := [each for each in software(output) if each not in briefing.software]:
            raise VidsslError(f"A worker has {', '.join(strange)}. Install the same versions on every machine.")
        shelf, task = JobFolder(output.path, job.job_folder).shelf, kind(replace(briefing.brief, device=device))
        index = recall_index(source, shelf[briefing.index].folder)
        references = [recall_reference(shelf[name], file, source) for file, name in briefing.references.items()]
        adopt_fit(shelf, briefing.fit, task)
        return cls(briefing, source, index, references, task, output)

    def do(self, unit: Unit, progress: Progress) -> None:
        """Its outcome goes on the shelf, and does not depend on what this process has done before."""
        with writing_errors(self._folder.path), torch.random.fork_rng([]):
            torch.default_generator.manual_seed(self.briefing.settings.seed)
            if isinstance(unit, Lesson):
                self._train(unit, progress)
            else:
                self._render(unit, progress)

    def _train(self, lesson: Lesson, progress: Progress) -> None:
        briefing, footage, shots = self.briefing, self._footage(lesson.shots), self._index.shots
        pictures = [picture for shot in lesson.shots for picture in range(shots[shot].start, shots[shot].stop)]

        def show(warm: Assembly) -> None:
            if lesson.name == briefing.first_look:
                sheet = contact_sheet(Renderer(footage, warm, replace(briefing.finish, flips=1)), pictures)
                progress.notice(
                    f"A first look, while training goes on: {self._folder.write('contact-sheet.jpg', sheet)}"
                )

        file = self._folder.work / CHECKPOINTS / lesson.name
        file.parent.mkdir(exist_ok=True)
        start, checkpoint = self._network(lesson.start), Checkpoint(file, briefing.scratch)
        guest = Pretrained(Path(briefing.job.teacher), self.task.brief.device) if briefing.job.teacher else None
        net, curves = train(
            start, footage, pictures, briefing.settings, lesson.steps, progress, show, checkpoint, guest
        )
        shelve_trained(self._shelf, lesson.name, net, curves, checkpoint)
        give_memory_back()

    def _render(self, segment: Segment, progress: Progress) -> None:
        finish, pictures, folder = self.briefing.finish, segment.pictures, self._shelf.new_folder("segment")
        frames = self.briefing.store / folder.name
        with writing_errors(frames.parent.parent):
            frames.mkdir(parents=True)
        networks = {shot: self._network(name) for shot, name in segment.networks.items()}
        renderer = Renderer(self._footage(networks, SHORT_CLIP_PICTURES), networks, finish)
        with (
            self._output.segment(pictures, finish.size, frames) as writer,
            closing(renderer.render(pictures)) as results,
        ):

            def written() -> Iterator[Rendered]:
                for result in tracked(results, progress, "Rendering", len(pictures)):
                    writer.write(result.restored)
                    yield result

            notes = take_notes(written(), pictures, self.briefing.pictures)
        (folder / NOTES).write_text(notes.model_dump_json())
        sync(frames)
        sync(frames.parent)
        self._shelf.put(segment.name, {file.name: stamp(file) for file in frames.iterdir()}, folder)

    def _network(self, name: str) -> Assembly:
        design = Design.of(self.briefing.settings.model_dump(), self.task.brief.scale)
        return build_network(self.task.layout, get_tensors(self._shelf, name), self.task.brief.device, design)

    def _footage(self, shots: Collection[int], carry_over: int = 0) -> Footage:
        """Flows are kept, in memory and on disk, until the work moves on from more than `carry_over` pictures."""
        held = sum(self._index.shots[shot].stop - self._index.shots[shot].start for shot in self._shots_in_hand)
        if held > carry_over and not self._shots_in_hand.issuperset(shots):
            self._in_hand, self._shots_in_hand = None, set()
            shutil.rmtree(self._flows, ignore_errors=True)
            give_memory_back()
        if self._in_hand is None:
            self._flows.mkdir(exist_ok=True)
            self._in_hand = Footage(self._source, self._index, self._references, self.task, self._flows)
        self._shots_in_hand.update(shots)
        return self._in_hand
