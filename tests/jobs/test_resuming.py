"""Whatever stops a run, the same command finishes it with the same frames."""

import json
import os
import random
import resource
import shutil
from dataclasses import replace

import numpy as np
import pytest
from footage_files import make_film, read_frames
from long_film import SHOT, STEPS, Record, StopAt, Stopped, killed, lay_out, overwriting
from media_files import frame_times, load_image, make_image

from vidssl.api import VidsslError, restore

pytestmark = pytest.mark.usefixtures("scaled_down")
SIDE_FILES = {".vidssl-lock", "job.json", "contact-sheet.jpg", "model-1.safetensors", "review.html"}
FRAMES = 3 * SHOT


@pytest.fixture(scope="module")
def expected(scaled_down, tmp_path_factory):
    result = restore(lay_out(tmp_path_factory.mktemp("uninterrupted"))[1])
    assert result.steps == 2 * STEPS
    return result


def names(folder):
    return {path.name for path in folder.iterdir()}


def stop(job, stage, done):
    with pytest.raises(Stopped):
        restore(job, StopAt(stage, done))


def assert_same(result, expected):
    assert np.array_equal(read_frames(result.output), read_frames(expected.output))
    assert result.model.read_bytes() == expected.model.read_bytes()
    assert [each.psnr for each in result.references] == [each.psnr for each in expected.references]


@pytest.mark.parametrize(
    ("stage", "done", "steps_left", "frames_left"),
    [
        ("Indexing", 9, 2 * STEPS, FRAMES),
        ("Placing references", 2, 2 * STEPS, FRAMES),
        ("Preparing references", 1, 2 * STEPS, FRAMES),
        ("Training", STEPS + 3, STEPS - 2, FRAMES),
        ("Rendering", 14, 0, FRAMES - 12),
        ("Joining", 9, 0, 0),
    ],
)
def test_a_run_killed_in_any_stage_goes_on(tmp_path, expected, stage, done, steps_left, frames_left):
    job, progress = lay_out(tmp_path)[1], Record()
    before = names(tmp_path)
    assert killed(job, stage, done) and not job.output.exists()
    result = restore(job, progress)
    assert_same(result, expected)
    assert frame_times(result.output) == frame_times(job.input)
    assert (progress.stages.get("Training", (0, 0))[1], result.rendered) == (steps_left, frames_left)
    assert progress.stages.get("Indexing") == ((FRAMES - done,) * 2 if stage == "Indexing" else None)
    assert names(tmp_path) - before == {"out.mkv", "out.mkv.vidssl"} and names(result.review.parent) == SIDE_FILES


@pytest.mark.parametrize(("task", "output"), [("denoise", "out/%02d.png"), ("upscale", "out/film.mp4")])
def test_kills_between_any_two_changes_to_the_disk_change_nothing(tmp_path, task, output):
    calm, rough = (
        lay_out(tmp_path / name, task, output=output, save_model=tmp_path / name / "out/model/m.safetensors")[1]
        for name in ("calm", "rough")
    )
    restore(calm)
    # A run makes up to nine renames before it gets anywhere new.
    dice, kills = random.Random(task), 0
    while killed(rough, renames=dice.randint(1, 16)):
        kills += 1
    written = [
        {
            file.relative_to(job.output.parent): file.is_file() and file.read_bytes()
            for file in job.output.parent.rglob("*")
            if ".vidssl/" not in str(file)
        }
        for job in (calm, rough)
    ]
    assert kills > 3 and written[0] == written[1]


def test_a_full_disk_costs_only_the_segment_in_hand(tmp_path, expected):
    job, limits = lay_out(tmp_path)[1], resource.getrlimit(resource.RLIMIT_FSIZE)

    class FillDisk(StopAt):
        def stop(self):
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))

    try:
        with pytest.raises(VidsslError, match="Cannot write"):
            restore(job, FillDisk("Rendering", SHOT + 1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    result = restore(job)
    assert_same(result, expected)
    assert result.rendered == FRAMES - SHOT


def test_room_is_checked_before_training_and_only_for_what_is_left(tmp_path, monkeypatch):
    job, progress = lay_out(tmp_path, "upscale", output="out/%02d.png", scale=8)[1], Record()
    usage = shutil.disk_usage(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1_000_000))
        with pytest.raises(VidsslError, match="are free"):
            restore(job, progress)
    assert "Training" not in progress.stages and not {"out", "out.vidssl"} & names(tmp_path)
    stop(job, "Rendering", 2 * SHOT + 1)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1_000_000))
    assert restore(job).rendered == SHOT


def test_a_damaged_segment_is_rendered_again(tmp_path, expected):
    job = lay_out(tmp_path)[1]
    stop(job, "Joining", 0)
    os.truncate(next(tmp_path.rglob("packets")), 100)
    result = restore(job)
    assert_same(result, expected)
    assert result.rendered == SHOT // 2


def repaint(job):
    file = job.refs / "frame_000011.png"
    make_image(file, load_image(file)[0][..., ::-1])
    return job


def recut(job):
    """Another film of the same length and date."""
    status = job.input.stat()
    make_film(job.input.parent, job.task, degraded=0.8 * read_frames(job.input), refs=[])
    os.utime(job.input, ns=(status.st_atime_ns, status.st_mtime_ns))
    return job


@pytest.mark.parametrize(
    ("change", "named", "trains"),
    [
        (recut, "the input", True),
        (repaint, "the references", True),
        (lambda job: replace(job, seed=5), "seed", True),
        (lambda job: replace(job, strength=0.5), "strength", False),
    ],
)
def test_a_change_is_noticed_and_nothing_stale_is_used(tmp_path, change, named, trains):
    job, progress = lay_out(tmp_path)[1], Record()
    stop(job, "Rendering", 14)
    job = change(job)
    result = restore(job, progress)
    assert np.array_equal(
        read_frames(result.output), read_frames(restore(replace(job, output=tmp_path / "fresh.mkv")).output)
    )
    assert any(f"Changed since the last run: {named}" in notice for notice in progress.notices)
    assert ("Training" in progress.stages) == trains


def test_after_an_upgrade_only_the_version_is_named(tmp_path, monkeypatch):
    job, progress = lay_out(tmp_path)[1], Record()
    stop(job, "Rendering", 14)
    monkeypatch.setattr("vidssl.jobs.request.version", lambda _: "99")
    restore(replace(job, strength=0.5), progress)
    assert any("Changed since the last run: vidssl's version." in notice for notice in progress.notices)


def test_a_project_that_is_copied_elsewhere_goes_on(tmp_path):
    stop(lay_out(tmp_path / "old", output="out/%02d.png")[1], "Rendering", 14)
    new = shutil.copytree(tmp_path / "old", tmp_path / "new")
    job = replace(lay_out(tmp_path / "unused")[1], input=new / "film.mkv", output=new / "out/%02d.png")
    assert restore(job).rendered == FRAMES - 12 and len(names(new / "out")) == FRAMES


def test_an_input_that_changes_during_the_run_is_refused(tmp_path):
    job = lay_out(tmp_path, steps=0)[1]

    class Append(StopAt):
        def stop(self):
            with job.input.open("ab") as file:
                file.write(bytes(8))

    with pytest.raises(VidsslError, match="has changed during the run"):
        restore(job, Append("Rendering", FRAMES))
    assert not job.output.exists()


def test_a_model_that_is_saved_over_itself_is_trained_once(tmp_path, expected):
    jobs = []
    for name in ("calm", "rough"):
        job = lay_out(tmp_path / name)[1]
        model = shutil.copy(expected.model, tmp_path / name)
        jobs.append(overwriting(job, model=model, save_model=model))
    stop(jobs[1], "Rendering", 1)
    assert_same(*map(restore, jobs))


def test_a_second_run_is_kept_out(tmp_path, expected):
    job, refusals = lay_out(tmp_path)[1], []

    class Intrude(StopAt):
        def stop(self):
            with pytest.raises(VidsslError, match="Another vidssl is at work") as refusal:
                restore(job)
            refusals.append(refusal)

    assert_same(restore(job, Intrude("Rendering", FRAMES - 1)), expected)
    assert refusals


@pytest.mark.parametrize(("output", "taken"), [("out.mkv", "out.mkv"), ("%02d.png", "07.png")])
def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path, output, taken):
    job = lay_out(tmp_path, output=output, steps=0, job_folder=tmp_path / "job")[1]

    class Intrude(StopAt):
        def stop(self):
            (tmp_path / taken).write_text("mine")

    for progress in (Intrude("Rendering", 1), None):
        with pytest.raises(VidsslError, match="exists already"):
            restore(job, progress)
    assert (tmp_path / taken).read_text() == "mine"
    assert restore(overwriting(job)).rendered == 0


def test_a_job_folder_of_format_1_is_taken_over_with_all_that_it_holds(tmp_path):
    job = lay_out(tmp_path, job_folder=tmp_path / "job")[1]
    mine = [tmp_path / "job" / name for name in ("model-1.safetensors", "work/notes.txt", "scratch-x/a")]
    for file in mine:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    manifest = tmp_path / "job/job.json"
    manifest.write_text('{"vidssl_job": 1}\n')
    assert restore(job).model.name == "model-2.safetensors"
    assert [file.read_text() for file in mine] == ["mine"] * 3 and json.loads(manifest.read_text())["vidssl_job"] == 2
    for unknown in ({"vidssl_job": 3}, {"vidssl_job": 2, "work": "work"}):
        manifest.write_text(json.dumps(unknown))
        with pytest.raises(VidsslError, match="not a job folder"):
            restore(overwriting(job))
