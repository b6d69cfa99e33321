"""One run, from the checks to the finished file. Whatever an earlier run left on the shelf is not done again."""

import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from vidssl.errors import VidsslError
from vidssl.jobs.course import Lesson, Planner, course_to_model
from vidssl.jobs.crew import Crew, Tally
from vidssl.jobs.disk import require_room_to_render, track_bytes
from vidssl.jobs.folder import CLAIMS
from vidssl.jobs.groundwork import film_hash, indexed, placed
from vidssl.jobs.job import Job, Result, Stopwatch
from vidssl.jobs.notes import Notes
from vidssl.jobs.placements import describe_placements
from vidssl.jobs.planning import Plan, plan_job
from vidssl.jobs.request import Request
from vidssl.jobs.review import Review
from vidssl.jobs.saving import save_model
from vidssl.jobs.segments import Segment, is_rendered, plan_segments, shots_in
from vidssl.jobs.workshop import CHECKPOINTS, NOTES, Briefing, Workshop, software
from vidssl.media.staging import writing_errors
from vidssl.progress import Placement, Progress
from vidssl.rendering.finishing import Finish
from vidssl.tasks.footage import Footage
from vidssl.tasks.task import Brief


def restore(job: Job, progress: Progress | None = None) -> Result:
    """Train on the job's footage and write the restored film. Mistakes raise `VidsslError`, before any training."""
    progress = progress or Progress()
    if job.photos:
        from vidssl.jobs.photos import restore_photos

        return restore_photos(job, progress)
    plan = plan_job(job, progress)
    with plan.folder.held() as scratch:
        with _crew(job, scratch, progress) as crew:
            result = _Run(job, plan, progress, scratch).finish(crew)
        if job.keep_job:
            plan.folder.shelf.remove(CLAIMS)
        else:
            plan.folder.drop_work()
    return result


def _crew(job: Job, scratch: Path, progress: Progress) -> AbstractContextManager[Crew]:
    if not job.uses_cluster:
        return nullcontext(Crew())
    from vidssl.jobs.cluster import cluster_crew

    return cluster_crew(job, scratch, progress)


class _Run:
    """Making one does the groundwork and plans the rest."""

    def __init__(self, job: Job, plan: Plan, progress: Progress, scratch: Path) -> None:
        self.job, self.plan, self.progress, self.shelf = job, plan, progress, plan.folder.shelf
        self.watch = Stopwatch()
        source, folder, output = plan.source, plan.folder, plan.output
        self.store = folder.work / "segments" if output.joins_segments else folder.stage(output.path.parent)
        self.shelf.sweep(self.store)
        with self.watch.timing("index"):
            self.film = indexed(source, Path(job.shots) if job.shots else None, folder, progress)
        with self.watch.timing("place"):
            self.placed = placed(Path(job.refs), source, self.film, plan.scale, folder, progress) if job.refs else []
            references = [each.reference for each in self.placed]
            self.placements = describe_placements(references, source, self.film.index, progress)
            brief = self._brief()
            task = plan.task(brief)
            self.size = job.size or (source.size[0] * brief.scale, source.size[1] * brief.scale)
            output.check(self.size)
            request = Request(job, plan.settings, self.film.sha256, [each.identity for each in self.placed])
            basis = request.training_basis(self.film.name, brief.scale, brief.luma_weights)
            self.planner = Planner(plan, basis, self.placed)
            self.planner.fit(task)
        footage = Footage(source, self.film.index, references, task, scratch)
        self.pictures, course = plan.pictures or range(len(source)), self.planner.course
        self.lessons = self.planner.lessons(footage, shots_in(self.film.index, self.pictures))
        self.segments = plan_segments(footage, self.pictures, course, request.rendering_basis(basis, output.recipe))
        briefing = Briefing(
            job=_portable(job, plan),
            settings=plan.settings,
            brief=brief,
            finish=Finish(self.size, job.strength, job.grain, plan.settings.flips(plan.settings.render_flips)),
            pictures=self.pictures,
            index=self.film.name,
            references={each.reference.file: each.name for each in self.placed},
            fit=course.fit,
            first_look=self.lessons[0].name if self.lessons else None,
            store=self.store.absolute(),
            scratch=scratch.absolute(),
            software=software(output),
        )
        self.workshop = Workshop(briefing, source, self.film.index, references, task, output)
        if changed := request.record(self.shelf):
            progress.notice(f"Changed since the last run: {', '.join(changed)}. What depends on that is done again.")

    def finish(self, crew: Crew) -> Result:
        job, plan, shelf = self.job, self.plan, self.shelf
        lessons = [lesson for lesson in self.lessons if not shelf.get(lesson.name)]
        segments = [each for each in self.segments if not is_rendered(each, shelf, self.store, plan.output.path.parent)]
        self._make_ready(lessons, segments)
        with self.watch.timing("train"):
            crew.do(self.workshop, lessons, Tally(self.progress, "Training", lessons))
            if job.keep_job:
                self.planner.keep()
            model = None if job.replaces_own_model else self._save()
        with self.watch.timing("render"):
            crew.do(self.workshop, segments, Tally(self.progress, "Rendering", segments))
            self._require_same_film(segments)
            self._publish()
        with self.watch.timing("review"):
            placements, page = self._review()
        model = self._save() if job.replaces_own_model else model
        if job.keep_job and plan.pictures is None:
            self._drop_outdated()
        step = plan.source.pictures_per_output_frame
        return Result(
            output=plan.output.path,
            frames=len(self.pictures) // step,
            size=self.size,
            shots=len(self.film.index.shots),
            references=placements,
            steps=sum(lesson.steps for lesson in self.lessons),
            device=", ".join(sorted(crew.devices)) or str(plan.device),
            seconds=self.watch.seconds,
            model=model,
            review=page,
            rendered=sum(len(segment.pictures) for segment in segments) // step,
        )

    def _brief(self) -> Brief:
        plan, source = self.plan, self.plan.source
        scale = self.placed[0].reference.scale if self.placed else plan.scale
        assert scale is not None
        weights = plan.output.luma_weights if source.luma_weights is not None else None
        unbounded, tracking, guided = source.storage.space != "display", plan.settings.tracking, plan.settings.guided
        return Brief(plan.device, source.size, scale, weights, self.job.keep_exposure, unbounded, tracking, guided)

    def _make_ready(self, lessons: Sequence[Lesson], segments: Sequence[Segment]) -> None:
        """For the work that is left."""
        plan, lengths = self.plan, [shot.stop - shot.start for shot in self.film.index.shots]
        for segment in segments:
            self.shelf.remove(segment.name)
        if len(segments) < len(self.segments):
            self.shelf.sweep(self.store)
            self.progress.notice(
                f"{len(self.segments) - len(segments)} of {len(self.segments)} segments are rendered already."
            )
        in_hand = max([*lengths, *(sum(lengths[shot] for shot in lesson.shots) for lesson in lessons)])
        tracks = min(
            track_bytes(self.workshop.task, in_hand) * (self.job.workers or 1),
            track_bytes(self.workshop.task, sum(lengths)),
        )
        share = sum(len(segment.pictures) for segment in segments) / len(self.pictures)
        require_room_to_render(plan.output, self.size, share, plan.folder.path, tracks)
        plan.folder.worth_keeping = True

    def _save(self) -> Path | None:
        course = self.planner.course
        if not (course.steps or self.job.save_model):
            return None
        model = course_to_model(
            course, self.shelf, self.film.index, self.workshop.task, self.plan.settings.model_dump()
        )
        return save_model(model, self.job, self.plan.folder)

    def _require_same_film(self, rendered: Sequence[Segment]) -> None:
        """One that cannot be read just now is not known to have changed, and must not cost the render."""
        if film_hash(self.plan.source, self.shelf) not in (self.film.sha256, None):
            for name in [each.name for each in self.lessons] + [each.name for each in rendered]:
                self.shelf.remove(name)
            raise VidsslError(f"{self.plan.source.path} has changed during the run. Run again once it is complete.")

    def _publish(self) -> None:
        folder, output = self.plan.folder, self.plan.output
        stage = folder.stage(output.path.parent)
        with writing_errors(output.path.parent):
            stage.mkdir(parents=True, exist_ok=True)
        parts = [self.store / self.shelf[segment.name].folder.name for segment in self.segments]
        folder.publish(
            output.join(parts, self.size, stage, self.progress), output.path.parent, self.job.write.overwrite
        )
        if not output.joins_segments:
            for part in parts:
                shutil.rmtree(part, ignore_errors=True)

    def _review(self) -> tuple[list[Placement], Path]:
        plan, notes = self.plan, Notes()
        for segment in self.segments:
            notes.extend(Notes.model_validate_json((self.shelf[segment.name].folder / NOTES).read_bytes()))
        hashes = {plan.source.path: self.film.sha256} | {each.reference.file: each.sha256 for each in self.placed}
        review = Review(plan.source, self.film.index, self.pictures, notes, hashes)
        placements = [
            replace(placement, psnr=review.psnr_at(each.reference.picture))
            for placement, each in zip(self.placements, self.placed, strict=True)
        ]
        trainings = (self.shelf[name].facts for name in self.planner.course.networks)
        return placements, plan.folder.write(
            "review.html", review.page(self.job, plan.settings, placements, trainings).encode()
        )

    def _drop_outdated(self) -> None:
        """Only after a whole film has succeeded: a mistyped option or a look at a few frames must cost no work."""
        course = self.planner.course
        used = {self.film.name, self.planner.name, course.fit, *course.networks}
        used |= {each.name for each in self.placed} | {each.name for each in self.segments}
        for kind in ("scan", "index", "reference", "course", "fit", "network", "segment"):
            for name in set(self.shelf.names(kind)) - used:
                self.shelf.remove(name)
        self.shelf.sweep(self.store)
        shutil.rmtree(self.plan.folder.work / CHECKPOINTS, ignore_errors=True)


def _portable(job: Job, plan: Plan) -> Job:
    """For a process with another working folder."""
    return replace(
        job,
        input=Path(job.input).absolute(),
        teacher=job.teacher and Path(job.teacher).absolute(),
        output=plan.output.path.absolute(),
        job_folder=plan.folder.path.absolute(),
    )
