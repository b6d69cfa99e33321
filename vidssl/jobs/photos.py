"""One run over a folder of photographs. Like a film's, it goes on from wherever it was stopped."""

import mimetypes
import os
from dataclasses import asdict
from pathlib import Path

import torch

from vidssl.devices import choose_device
from vidssl.errors import VidsslError
from vidssl.jobs.album import Album
from vidssl.jobs.choices import choose, choose_scale, first_network
from vidssl.jobs.disk import reference_bytes, require_room_in_job
from vidssl.jobs.folder import JobFolder
from vidssl.jobs.glances import SHEET_PICTURES, sheet_of
from vidssl.jobs.job import Job, Result, Stopwatch
from vidssl.jobs.request import Request
from vidssl.jobs.saving import require_room_for_model, save_model
from vidssl.jobs.tensors import get_tensors
from vidssl.jobs.workshop import CHECKPOINTS, shelve_trained
from vidssl.media.photos import output_name, write_photo
from vidssl.media.source import Source
from vidssl.media.staging import require_absent, require_room, require_writable, writing_errors
from vidssl.networks.base import Assembly
from vidssl.networks.models import Model
from vidssl.networks.pretrained import Pretrained
from vidssl.progress import Progress, tracked
from vidssl.rendering.finishing import Finish, Rendered, finished
from vidssl.rendering.inbetweens import Answered
from vidssl.spreading import spread_evenly
from vidssl.tasks.restorer import Restorer
from vidssl.tasks.task import Brief, Task
from vidssl.training.checkpoints import Checkpoint
from vidssl.training.still_trainer import StillTrainer

FOR_FILMS_ONLY = (
    *("shots", "size", "keep_job", "workers", "scheduler"),
    *("fps", "matrix", "range", "codec", "quality", "hardware_encoder", "drop_tracks"),
)


def restore_photos(job: Job, progress: Progress) -> Result:
    run = _Run(job, progress)
    with run.folder.held() as scratch:
        result = run.finish(scratch)
        run.folder.drop_work()
    return result


class _Run:
    """Making one checks all that can be checked before a picture is decoded."""

    def __init__(self, job: Job, progress: Progress) -> None:
        self.job, self.progress, given = job, progress, asdict(job) | asdict(job.read) | asdict(job.write)
        if option := next(filter(given.get, FOR_FILMS_ONLY), None):
            raise VidsslError(f"--{option.replace('_', '-')} means nothing with --photos. Leave it out.")
        self.kind, self.settings, self.model = choose(job)
        self.scale = choose_scale(job, job.scale, self.settings, self.model) if self.kind.enlarges else 1
        self.device, home = choose_device(job.device), Path(os.path.abspath(job.input))  # noqa: PTH100
        self.album = Album(Path(job.input), Path(job.refs) if job.refs else None, job.read, progress)
        self.steps = self.settings.steps_for(len(self.album.photos)) if job.refs else 0
        self.output = Path(job.output) if job.output else home.with_name(f"{home.name}_{self.kind.label}")
        self.names = self._output_names()
        self._require_own_folder()
        self.folder = JobFolder(self.output.resolve(), job.job_folder)
        if not job.write.overwrite:
            for file in self.folder.foreign([self.output / name for name in self.names.values()]):
                require_absent(file)
        require_room_for_model(job, self.folder)

    def _output_names(self) -> dict[Path, str]:
        photos = self.album.photos
        first, last = self.job.frames or (0, len(photos) - 1)
        if first < 0 or last >= len(photos):
            raise VidsslError(f"{self.job.input} has photographs 0-{len(photos) - 1}. Keep --frames within them.")
        taken: dict[str, Path] = {}
        for photo in photos[first : last + 1]:
            # Without case, for the disks that have none.
            if (other := taken.setdefault(output_name(photo).casefold(), photo)) != photo:
                raise VidsslError(f"{other} and {photo} would both be written as {output_name(photo)}. Rename one.")
        return {photo: output_name(photo) for photo in taken.values()}

    def _require_own_folder(self) -> None:
        names_a_file = (mimetypes.guess_type(self.output.name)[0] or "").startswith(("image/", "video/"))
        if not self.output.is_dir() and (self.output.exists() or names_a_file):
            raise VidsslError(f"{self.output} names a file. With --photos, give -o a folder.")
        if self.output.exists():
            # The originals may be links to the files that would be replaced.
            originals = [*self.album.photos, *self.album.pairs.values()]
            homes = {place.parent for file in originals for place in (file, file.resolve())}
            if any(map(self.output.samefile, homes)):
                raise VidsslError(f"{self.output} holds the originals, whose names the output has. Choose another -o.")
        require_writable(self.output)

    def finish(self, scratch: Path) -> Result:
        job, album, watch = self.job, self.album, Stopwatch()
        with watch.timing("place"):
            if not any(self.folder.shelf.names("reference")):
                needed = sum(reference_bytes(album.sizes[photo], self.scale or 2) for photo in album.pairs)
                require_room_in_job(self.folder.path, needed)
            placements, scale = album.place(self.scale, self.folder.shelf, scratch)
            assert scale is not None
            if placements:
                self.progress.placed(placements)
            task = self._fitted_task(scale)
            # About, since files are compressed.
            growth = scale**2 * (3 if task.adds_colour else 1)
            require_room(self.output, self.output, growth * sum(each.stat().st_size for each in self.names), "-o")
        request = Request(job, self.settings, *album.stamps)
        name = f"network-{request.training_basis(album.stamps, scale)}"
        self.folder.worth_keeping = True
        with watch.timing("train"):
            net = self._trained(name, task, scratch)
            model = None if job.replaces_own_model else self._save(net, task)
        with watch.timing("render"):
            rendered = self._write(net, task, request.rendering_basis(name))
        with watch.timing("review"):
            review = self._sheet(net, task)
        model = self._save(net, task) if job.replaces_own_model else model
        width, height = album.sizes[next(iter(self.names))]
        return Result(
            output=self.output,
            frames=len(self.names),
            size=(width * scale, height * scale),
            shots=len(album.photos),
            references=placements,
            steps=self.steps,
            device=str(self.device),
            seconds=watch.seconds,
            model=model,
            review=review,
            rendered=rendered,
        )

    def _fitted_task(self, scale: int) -> Task:
        typical, keep_exposure = self.album.open(self.album.typical), self.job.keep_exposure
        unbounded, guided = typical.storage.space != "display", self.settings.guided
        task = self.kind(
            Brief(self.device, typical.size, scale, None, keep_exposure, unbounded, guided=guided, unrelated=True)
        )
        if self.model and not self.job.refs:
            task.adopt(self.model.fitted)
        else:
            self.album.fit(task)
        return task

    def _trained(self, name: str, task: Task, scratch: Path) -> Assembly:
        """A film's model may have many networks. Photographs get its first."""
        shelf, weights = self.folder.shelf, self.model.networks[0] if self.model else None
        net = first_network(self.kind, self.settings, task.brief.scale, weights).to(self.device)
        if not self.steps:
            return net

        def show(warm: Assembly) -> None:
            self.progress.notice(f"A first look, while training goes on: {self._sheet(warm, task)}")

        if not shelf.get(name):
            (self.folder.work / CHECKPOINTS).mkdir(exist_ok=True)
            checkpoint = Checkpoint(self.folder.work / CHECKPOINTS / name, scratch)
            guest = Pretrained(Path(self.job.teacher), self.device) if self.job.teacher else None
            trainer = StillTrainer(self.album.stills(task), self.settings, self.steps, self.progress, checkpoint, guest)
            with torch.random.fork_rng([]):
                shelve_trained(shelf, name, *trainer.train(net, show), checkpoint)
        net.load_state_dict(get_tensors(shelf, name))
        return net.eval()

    def _save(self, net: Assembly, task: Task) -> Path | None:
        if not (self.steps or self.job.save_model):
            return None
        settings = self.settings.model_dump() | {"steps": self.steps}
        model = Model(task.name, task.brief.scale, settings, [net.state_dict()], task.fitted)
        return save_model(model, self.job, self.folder)

    def _write(self, net: Assembly, task: Task, basis: str) -> int:
        """Gives the number that an earlier run had not left finished."""
        with writing_errors(self.output):
            stage = self.folder.stage(self.output)
            (done := stage / basis).mkdir(parents=True, exist_ok=True)
            waiting = [photo for photo, name in self.names.items() if not (done / name).exists()]
            for photo in tracked(waiting, self.progress, "Rendering", len(waiting)):
                source, result = self._render(photo, net, task)
                write_photo(draft := stage / self.names[photo], result.restored, source, task.adds_colour)
                draft.replace(done / draft.name)
        self.folder.publish([done / name for name in self.names.values()], self.output, self.job.write.overwrite)
        return len(waiting)

    def _render(self, photo: Path, net: Assembly, typical: Task) -> tuple[Source, Rendered]:
        job, scale, source = self.job, typical.brief.scale, self.album.open(photo)
        task, picture, (width, height) = typical.for_size(source.size), next(source.read(0, 1)), source.size
        flips = self.settings.flips(self.settings.render_flips)
        finish = Finish((width * scale, height * scale), job.strength, job.grain, flips)
        moment = task.alone(picture, task.view_of(picture, {}))
        return source, finished(task, finish, moment, Answered.of(Restorer(task, net, flips)(moment)))

    def _sheet(self, net: Assembly, task: Task) -> Path:
        """Of photographs without a reference, since one with a reference comes out well in the worst of runs."""
        photos = [photo for photo in self.names if photo not in self.album.pairs] or list(self.names)
        shown = (photos[place] for place in sorted(spread_evenly(range(len(photos)), SHEET_PICTURES)))
        sheet = sheet_of((photo.name, self._render(photo, net, task)[1]) for photo in shown)
        return self.folder.write("contact-sheet.jpg", sheet)
