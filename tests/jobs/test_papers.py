"""Whole runs with the papers' networks, methods and presets."""

from dataclasses import replace

import numpy as np
import pytest
from footage_files import make_film, psnr, read_frames, shot
from long_film import Record

from vidssl.api import Job, VidsslError, restore
from vidssl.settings import preset_text


def small_job(folder, task, preset, **options):
    film = make_film(folder, task, shot(4, (64, 48), tint=(0.1, 0, -0.1)), refs=[0, 3])
    (folder / "small.toml").write_text(preset)
    return film, Job(task, film.input, film.refs, folder / "out.mkv", folder / "small.toml", **options)


@pytest.mark.parametrize(
    ("task", "net", "method", "steps", "gain"),
    [
        ("colorize", "iizuka", "tcr-labelled", 30, 0.5),
        ("denoise", "dncnn", "tcr", 60, 0.5),
        ("upscale", "edsr", "tcr", 40, 0.3),
        ("denoise", "smsnet", "mean-teacher", 40, -4),
    ],
)
def test_each_network_learns_and_its_model_renders_the_same(tmp_path, task, net, method, steps, gain):
    preset = "batch = 4\nlevels = 2\nlearning_rate = 0.004\n" + "tile = 16" * (net != "iizuka")
    film, job = small_job(tmp_path, task, preset, net=net, method=method, steps=steps)
    result = restore(job)
    again = replace(job, preset="standard", net=None, model=result.model, steps=0, output=tmp_path / "again.mkv")
    untouched = restore(replace(again, output=tmp_path / "untouched.mkv", strength=0, refs=None, steps=None))
    # SMSNet has no way round its layers, so it begins from a flat grey, 15 dB below its input.
    assert psnr(read_frames(result.output), film.truth) > psnr(read_frames(untouched.output), film.truth) + gain
    assert np.array_equal(read_frames(restore(again).output), read_frames(result.output))
    assert all(reference.psnr > 15 for reference in result.references)
    with pytest.raises(VidsslError, match=f"a model of the network {net}"):
        restore(replace(again, net="guided", output=tmp_path / "other.mkv"))


@pytest.mark.parametrize(
    ("task", "method", "preset"),
    [
        ("colorize", "adversarial", 'loss = "l1+ssim"'),
        ("upscale", "tcr+pseudo", 'loss = "l1+ssim"\ntcr = { target = "student", ratio = 1 }'),
    ],
)
def test_the_default_network_takes_the_papers_methods_and_losses(tmp_path, task, method, preset):
    _, job = small_job(tmp_path, task, f"batch = 4\ntile = 12\n{preset}", method=method, steps=4)
    trained, untrained = restore(job), restore(replace(job, steps=0, output=tmp_path / "untrained.mkv"))
    assert 30 < psnr(read_frames(trained.output), read_frames(untrained.output)) < 100


@pytest.mark.parametrize(
    ("task", "preset", "stage"),
    [
        ("colorize", "paper-tcr", "Reading unlabelled pictures"),
        ("denoise", "paper-tcr", "Reading unlabelled pictures"),
        ("upscale", "paper-tcr", "Reading unlabelled pictures"),
        ("denoise", "paper-pseudo", "Training the judge"),
    ],
)
def test_the_papers_presets_run_at_the_small_size(tmp_path, task, preset, stage):
    text = preset_text(preset).replace('"paper"', '"small"').replace("batch = 8", "batch = 1")
    progress, (_, job) = Record(), small_job(tmp_path, task, text, steps=2)
    assert np.isfinite(read_frames(restore(job, progress).output)).all() and stage in progress.stages


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [
        ("colorize", {"net": "edsr"}, "one of: guided, iizuka"),
        ("upscale", {"preset": "paper-pseudo"}, "one of: guided, edsr"),
        ("denoise", {"net": "iizuka"}, "one of: guided, dncnn, smsnet"),
        ("denoise", {"net": "dncnn", "steps": 0}, "no shipped weights"),
    ],
)
def test_a_network_that_cannot_do_the_job_is_refused(tmp_path, task, options, cause):
    with pytest.raises(VidsslError, match=cause):
        restore(Job(task, tmp_path / "film.mkv", tmp_path, **options))
