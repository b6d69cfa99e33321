"""In a kept job, a changed reference redoes its own shots and leaves the others as they were."""

import math
from dataclasses import replace

import numpy as np
import pytest
from footage_files import make_film, psnr, read_frames, shot, to_bytes
from long_film import SHOT, SIZE, STEPS, TINTS, Record, StopAt, Stopped, lay_out, overwriting
from media_files import make_image

from vidssl.api import Job, VidsslError, restore

pytestmark = pytest.mark.usefixtures("scaled_down")
BRIEFLY = math.ceil(STEPS / 4)


def paint(job, frame, picture):
    make_image(job.refs / f"frame_{frame:06d}.png", to_bytes(picture))


def changed_frames(before, after):
    return np.flatnonzero((before != after).any((1, 2, 3))).tolist()


@pytest.mark.parametrize(
    ("task", "output"), [("colorize", "out.mp4"), ("denoise", "out/%02d.png"), ("upscale", "out.mkv")]
)
def test_an_added_reference_redoes_only_its_shot(tmp_path, task, output):
    (truth, job), progress = lay_out(tmp_path, task, output=output, keep_job=True), Record()
    before = read_frames(restore(job).output)
    paint(job, 14, truth[14])
    with pytest.raises(VidsslError, match="exists already"):
        restore(job)
    result = restore(overwriting(job), progress)
    assert {14} <= set(changed_frames(before, read_frames(result.output))) <= set(range(SHOT, 2 * SHOT))
    assert (result.steps, result.rendered) == (BRIEFLY, SHOT) and "Indexing" not in progress.stages
    assert all(each.psnr for each in result.references)


def test_a_repainted_reference_recolours_its_shot_and_the_one_that_borrows_it(tmp_path):
    first, second = shot(2 * SHOT, SIZE, 0, TINTS[0]), shot(SHOT, SIZE, 1, TINTS[1])
    truth = np.concatenate([first[:SHOT], second, first[SHOT:]])
    job = lay_out(tmp_path, refs=[], keep_job=True)[1]
    make_film(tmp_path, "colorize", truth, refs=[3, 11])
    before = read_frames(restore(job).output)
    repainted = truth + np.float32([-0.3, 0.07, 0.2])
    paint(job, 3, repainted[3])
    result = restore(overwriting(job))
    after, redone = read_frames(result.output), [*range(SHOT), *range(2 * SHOT, 3 * SHOT)]
    assert changed_frames(before, after) == redone
    assert psnr(after[redone], repainted[redone]) > psnr(before[redone], repainted[redone]) + 8
    # The one model file holds every network, and gives each shot its own.
    again = restore(replace(job, output=tmp_path / "again.mkv", model=result.model, steps=0))
    assert np.array_equal(read_frames(again.output), after)


def test_a_redo_takes_the_dissolve_with_it_and_no_more(tmp_path):
    share = np.clip((np.arange(20) - 7.5) / 4, 0, 1)[:, None, None, None]
    truth = (1 - share) * shot(20, SIZE, 1, TINTS[0]) + share * shot(20, SIZE, 2, TINTS[1])
    film = make_film(tmp_path, "colorize", truth, refs=[2, 17])
    (tmp_path / "shots.csv").write_text("first_frame,dissolve\n0,0\n10,2\n")
    job = Job("colorize", film.input, film.refs, steps=0, shots=tmp_path / "shots.csv", keep_job=True)
    before = read_frames(restore(job).output)
    paint(job, 17, truth[17] + np.float32([0.2, -0.06, 0]))
    assert changed_frames(before, read_frames(restore(overwriting(job)).output)) == list(range(8, 20))


def test_a_kept_job_outlasts_a_look_and_a_slip_and_goes_when_no_longer_kept(tmp_path):
    truth, job = lay_out(tmp_path, keep_job=True, job_folder=tmp_path / "job")
    restore(job)
    paint(job, 11, truth[11] * 0.9)
    look = restore(replace(job, frames=(9, 10), output=tmp_path / "look.mkv"))
    assert (look.steps, look.rendered) == (BRIEFLY, 2)
    with pytest.raises(Stopped):
        restore(overwriting(job, seed=7), StopAt("Training", 2))
    whole = restore(overwriting(job))
    assert (whole.steps, whole.rendered) == (0, SHOT)
    assert np.array_equal(read_frames(whole.output)[9:11], read_frames(look.output))
    assert [len(list(job.job_folder.rglob(name))) for name in ("packets", "target.npy", "checkpoints")] == [6, 3, 0]
    last = restore(overwriting(job, keep_job=False))
    assert (last.rendered, last.model) == (0, whole.model) and not list(job.job_folder.glob("work-*"))
