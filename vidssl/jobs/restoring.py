"""One run, from the checks to the finished file."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from vidssl.analysis.index import index_source
from vidssl.analysis.placing import Reference, place_references
from vidssl.frames import Size
from vidssl.jobs.folder import scratch_bytes, write_whole
from vidssl.jobs.glances import contact_sheet
from vidssl.jobs.job import Job, Result
from vidssl.jobs.placements import describe_placements
from vidssl.jobs.planning import Plan, plan_job
from vidssl.jobs.review import Review
from vidssl.media.stills import list_stills
from vidssl.networks.guided import GuidedNet
from vidssl.networks.models import Model, build_network, model_to_bytes, shipped_weights
from vidssl.progress import Progress, tracked
from vidssl.rendering.renderer import Finish, Renderer
from vidssl.tasks.footage import Footage, load_pair
from vidssl.tasks.task import Brief, Task
from vidssl.training.curves import Curves
from vidssl.training.loop import train


def restore(job: Job, progress: Progress | None = None) -> Result:
    """Train on the job's footage and write the restored film. Mistakes raise `VidsslError`, before any training."""
    progress = progress or Progress()
    plan = plan_job(job, progress)
    with plan.folder.scratch() as work, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(plan.settings.seed)
        return _Run(job, plan, progress).run(work)


class _Run:
    def __init__(self, job: Job, plan: Plan, progress: Progress) -> None:
        self.job, self.plan, self.progress = job, plan, progress
        self.seconds: dict[str, float] = {}

    def run(self, work: Path) -> Result:
        job, plan, source = self.job, self.plan, self.plan.source
        with self._timed("index"):
            index = index_source(source, work, self.progress, Path(job.shots) if job.shots else None)
        with self._timed("place"):
            references = []
            if job.refs:
                expected = plan.task(Brief(plan.device, source.size, plan.scale or 2))
                plan.folder.require_room(scratch_bytes(expected, len(list_stills(Path(job.refs))), len(source)))
                references = place_references(
                    Path(job.refs), source, index, work, self.progress, scale=plan.scale, space=job.read.ref_space
                )
            placements = describe_placements(references, source, index, self.progress)
            task = self._fitted_task(references)
        size: Size = job.size or (source.size[0] * task.brief.scale, source.size[1] * task.brief.scale)
        plan.output.check(size)
        footage = Footage(source, index, references, task, work)
        finish = Finish(size, job.strength, job.grain, plan.settings.flips(plan.settings.render_flips))
        pictures = plan.pictures or range(len(source))
        studied = footage.whole_shots(pictures)
        steps = plan.settings.steps_for(len(studied) // source.pictures_per_frame) if references else 0
        with self._timed("train"):
            net, curves = self._trained(footage, studied, finish, steps)
            model = self._save(net, task, steps)
        review = Review(footage, pictures)
        with (
            self._timed("render"),
            plan.output.open(size) as writer,
            closing(Renderer(footage, net, finish).render(pictures)) as results,
        ):
            for result in tracked(results, self.progress, "Rendering", len(pictures)):
                writer.write(replace(result.source, rgb=result.rgb))
                review.add(result)
        placements = [
            replace(placement, psnr=review.psnr_at(reference.picture))
            for placement, reference in zip(placements, references, strict=True)
        ]
        with self._timed("review"):
            page = plan.folder.write("review.html", review.page(job, plan.settings, placements, curves).encode())
        frames = len(pictures) // source.pictures_per_output_frame
        return Result(
            plan.output.path,
            frames,
            size,
            len(index.shots),
            placements,
            steps,
            str(plan.device),
            self.seconds,
            model,
            page,
        )

    def _fitted_task(self, references: list[Reference]) -> Task:
        plan = self.plan
        scale = references[0].scale if references else plan.scale
        assert scale is not None
        keeps_luma_plane = plan.source.luma_weights is not None
        weights = plan.output.luma_weights if keeps_luma_plane else None
        unbounded = plan.source.storage.space != "display"
        task = plan.task(Brief(plan.device, plan.source.size, scale, weights, self.job.keep_exposure, unbounded))
        if references:
            task.fit(load_pair(reference, task) for reference in references)
        else:
            assert plan.model is not None
            task.adopt(plan.model.fitted)
        return task

    def _trained(self, footage: Footage, studied: range, finish: Finish, steps: int) -> tuple[GuidedNet, Curves]:
        plan = self.plan
        weights = plan.model.weights if plan.model else None
        if weights is None and plan.settings.warm_start:
            weights = shipped_weights(plan.task.name)
        net = build_network(plan.task.layout, weights, plan.device)
        if not steps:
            return net, {}

        def show(warm: GuidedNet) -> None:
            sheet = plan.folder.write(
                "contact-sheet.jpg", contact_sheet(Renderer(footage, warm, replace(finish, flips=1)), studied)
            )
            self.progress.notice(f"A first look, while training goes on: {sheet}")

        return train(net, footage, studied, plan.settings, steps, self.progress, show)

    def _save(self, net: GuidedNet, task: Task, steps: int) -> Path | None:
        """Before the render, so that its failure loses no training. Unasked, the model goes in the job folder."""
        job = self.job
        if not (steps or job.save_model):
            return None
        settings = self.plan.settings.model_dump() | {"steps": steps}
        content = model_to_bytes(Model(task.name, task.brief.scale, settings, net.state_dict(), task.fitted))
        if not job.save_model:
            return self.plan.folder.write_new("model", ".safetensors", content)
        write_whole(Path(job.save_model), content, job.write.overwrite)
        return Path(job.save_model)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] = round(time.perf_counter() - start, 2)
