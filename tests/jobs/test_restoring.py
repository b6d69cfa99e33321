"""Whole runs, with real files and real training."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import torch
from footage_files import degrade, make_film, psnr, read_frames, shot, to_bytes
from long_film import Record
from media_files import decode, frame_times, load_image, make_image, make_video, plane_arrays, track_packets

from vidssl.api import Job, VidsslError, WriteOptions, restore
from vidssl.media.reading import open_source
from vidssl.names import TASK_NAMES

RED, BLUE = (0.2, -0.05, -0.1), (-0.15, 0, 0.25)


def run(film, name="out", progress=None, **options):
    job = Job(
        film.task, film.input, **{"refs": film.refs, "steps": 0, **options}, output=film.input.parent / f"{name}.mkv"
    )
    return read_frames(restore(job, progress).output)


def redness(frames):
    return (frames[..., 0] - frames[..., 2]).mean((-1, -2))


@pytest.mark.parametrize("task", TASK_NAMES)
def test_one_reference_restores_a_shot(tmp_path, task):
    film, progress = make_film(tmp_path, task), Record()
    restored, untouched = run(film, steps=20, progress=progress), run(film, "untouched", strength=0)
    assert psnr(restored, film.truth) > psnr(untouched, film.truth) + 5
    assert progress.stages["Training"] == (20, 20) and progress.stages["Rendering"] == (12, 12)
    assert "Pseudo-labelling" in progress.stages


@pytest.mark.parametrize("method", ["tcr+pseudo", "tcr", "pseudo", "augment", "supervised"])
def test_every_method_learns_from_nothing(tmp_path, method):
    # Long enough that the plain mix of guides, which is where training starts, leaves something to learn.
    film = make_film(tmp_path, "denoise", shot(16, (64, 48)), refs=[8])
    (tmp_path / "cold.toml").write_text("warm_start = false\nlearning_rate = 0.004\ntile = 16")
    before, after = (
        run(film, f"{steps}", preset=tmp_path / "cold.toml", method=method, steps=steps) for steps in (0, 40)
    )
    assert psnr(after, film.truth) > psnr(before, film.truth) + 0.3


@pytest.mark.parametrize("preset", ["draft", "standard", "best"])
def test_seeded_runs_repeat(tmp_path, preset):
    film = make_film(tmp_path, "colorize", shot(6, (64, 48)), refs=[2])
    first, again, other = (run(film, f"{n}", preset=preset, steps=6, seed=seed) for n, seed in enumerate((1, 1, 2)))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("task", TASK_NAMES)
def test_a_saved_model_renders_the_same_trains_on_and_works_unguided(tmp_path, task):
    film, model, progress = make_film(tmp_path, task, shot(8, (96, 64))), tmp_path / "m.safetensors", Record()
    trained = run(film, "a", steps=8, save_model=model)
    assert np.array_equal(run(film, "b", model=model), trained)
    assert 35 < psnr(run(film, "c", model=model, steps=2), trained) < 90
    unguided = run(film, "d", progress, model=model, refs=None, steps=None)
    assert psnr(unguided, film.truth) > 20 and any("unguided" in notice for notice in progress.notices)


def test_colour_does_not_cross_a_cut(tmp_path):
    truth = np.concatenate([shot(10, seed=1, tint=RED), shot(10, seed=2, tint=BLUE)])
    restored = run(make_film(tmp_path, "colorize", truth, refs=[1, 18]))
    assert np.abs(redness(restored) - redness(truth)).max() < 0.03


def test_a_shot_without_a_reference_borrows_from_the_one_like_it(tmp_path):
    red, progress = shot(20, seed=1, tint=RED), Record()
    truth = np.concatenate([red[:10], shot(10, seed=2, tint=BLUE), red[10:]])
    restored = run(make_film(tmp_path, "colorize", truth, refs=[5, 15]), progress=progress)
    assert psnr(restored[20:], truth[20:]) > 28
    assert any("2 (frames 20-29)" in notice for notice in progress.notices)


def test_a_dissolve_blends_the_colours_of_its_shots(tmp_path):
    share = np.clip((np.arange(32) - 9.5) / 12, 0, 1)[:, None, None, None]
    truth = (1 - share) * shot(32, seed=1, tint=RED) + share * shot(32, seed=2, tint=BLUE)
    (tmp_path / "shots.csv").write_text("first_frame,dissolve\n0,0\n16,6\n")
    restored = run(make_film(tmp_path, "colorize", truth, refs=[4, 27]), shots=tmp_path / "shots.csv")
    assert np.abs(redness(restored) - redness(truth)).max() < 0.08


def test_a_fade_to_black_ends_neutral(tmp_path):
    truth = shot(24, tint=RED) * np.clip((21 - np.arange(24)) / 12, 0, 1)[:, None, None, None]
    restored = run(make_film(tmp_path, "colorize", truth))
    assert restored[21:].max() == 0
    assert np.abs(redness(restored) - redness(truth)).max() < 0.05


def test_repeated_frames_come_out_alike(tmp_path):
    truth = shot(8, pan=2)
    film = make_film(tmp_path, "denoise", truth.repeat(2, 0), refs=[7], degraded=degrade("denoise", truth).repeat(2, 0))
    restored = run(film)
    assert np.array_equal(restored[::2], restored[1::2]) and psnr(restored, film.truth) > 30


def test_exposure_glides_between_references_or_is_kept(tmp_path):
    truth = shot(12, pan=0)
    film = make_film(
        tmp_path, "denoise", truth * np.linspace(0.7, 1, 12)[:, None, None, None], [0, 11], degrade("denoise", truth)
    )
    assert np.abs(run(film).mean((1, 2, 3)) - film.truth.mean((1, 2, 3))).max() < 0.01
    kept = run(film, "kept", keep_exposure=True)
    assert psnr(kept, truth * 0.4) > psnr(film.degraded, truth * 0.4) + 6


def test_grain_brings_back_some_of_the_noise(tmp_path):
    film = make_film(tmp_path, "denoise")
    noise = film.degraded / 0.4 - film.truth
    added = run(film, "grainy", grain=0.5) - run(film)
    assert (added * noise).mean() / (noise * noise).mean() == pytest.approx(0.5, abs=0.08)


def test_upscale_keeps_the_videos_grade_at_any_size(tmp_path):
    truth = shot(8, (192, 144))
    film = make_film(tmp_path, "upscale", truth**0.8 * [1, 0.9, 0.8], degraded=degrade("upscale", truth, 3))
    assert psnr(run(film), truth) > 33
    assert run(film, "twice", scale=2).shape[1:3] == (96, 128)
    assert run(film, "odd", size=(150, 112)).shape[1:3] == (112, 150)


def test_part_of_a_film_is_guided_by_references_outside_it(tmp_path):
    film = make_film(tmp_path, "colorize", refs=[1])
    assert np.array_equal(run(film, "part", frames=(6, 9)), run(film)[6:10])


@pytest.mark.parametrize("task", TASK_NAMES)
@pytest.mark.parametrize(("count", "size"), [(1, (70, 50)), (3, (34, 22))])
def test_tiny_odd_and_single_frames(tmp_path, task, count, size):
    truth = shot(count, size)[:, : None if task == "upscale" else -1, : None if task == "upscale" else -1]
    film = make_film(tmp_path, task, truth, refs=[0])
    assert psnr(run(film, steps=4), truth) > 27


@pytest.mark.parametrize("task", TASK_NAMES)
def test_black_and_flat_pictures_stay_so(tmp_path, task):
    truth = shot(8)
    truth[:, :20] = 0
    degraded = degrade(task, truth)
    degraded[:, : 20 * degraded.shape[1] // truth.shape[1]] = 0
    assert run(make_film(tmp_path, task, truth, degraded=degraded), steps=10)[:, :14].mean() < 0.6 / 255


def test_a_reference_within_a_fade_colours_the_rest_in_full(tmp_path):
    truth = shot(26, tint=RED) * np.clip((np.arange(26) - 1) / 12, 0, 1)[:, None, None, None]
    restored = run(make_film(tmp_path, "colorize", truth, refs=[8]))
    assert np.abs(redness(restored) - redness(truth)).max() < 0.05


def test_a_borrowed_exposure_does_not_burn_a_bright_shot_out(tmp_path):
    truth = np.concatenate([shot(10, seed=1), shot(10, seed=2)])
    degraded = degrade("denoise", truth)
    degraded[10:] /= 0.4
    assert (run(make_film(tmp_path, "denoise", truth, degraded=degraded))[10:] == 1).mean() < 0.1


@pytest.mark.parametrize("task", ["colorize", "denoise"])
def test_light_above_white_survives_in_exr(tmp_path, task):
    truth = shot(6, pan=0) ** 2.2
    truth[3:, 8:30, 90:120] = 40
    truth[:, 60:90, 90:120] *= np.float32([12, 8, 4])
    degraded = degrade(task, truth) if task == "colorize" else truth / 8
    for number, frame in enumerate(degraded):
        make_image(tmp_path / "plate" / f"{number}.exr", frame)
    make_image(tmp_path / "refs" / "1.exr", truth[1])
    restore(Job(task, tmp_path / "plate", tmp_path / "refs", tmp_path / "out" / "%d.exr", steps=0))
    restored = load_image(tmp_path / "out" / "4.exr")[0]
    assert restored[14:24, 96:114].mean() == pytest.approx(40, rel=0.3)
    assert restored[66:84, 96:114].mean((0, 1)) == pytest.approx(truth[4, 66:84, 96:114].mean((0, 1)), rel=0.3)


def test_an_exact_size_keeps_the_shape_of_anamorphic_video(tmp_path):
    truth = shot(4, (144, 108))
    small = list(to_bytes(degrade("upscale", truth)))
    source = make_video(tmp_path / "film.mp4", small, sample_aspect_ratio=Fraction(4, 3))
    make_image(tmp_path / "refs" / "1.png", to_bytes(truth[1]))
    for size, aspect in (((192, 108), 1), ((144, 108), Fraction(4, 3))):
        output = restore(Job("upscale", source, tmp_path / "refs", tmp_path / f"{size}.mp4", steps=0, size=size)).output
        assert open_source(output).pixel_aspect == aspect


def test_frames_timestamps_sound_and_luma_are_kept(tmp_path):
    truth = shot(8, (96, 64))
    grey, times = list(to_bytes(degrade("colorize", truth))), [0, 1, 2, 4, 5, 8, 9, 10]
    source = make_video(tmp_path / "film.mkv", grey, "ffv1", times=times, sounds=["flac"])
    make_image(tmp_path / "refs" / "3.png", to_bytes(truth[3]))
    output = restore(Job("colorize", source, tmp_path / "refs", steps=4)).output
    assert output == tmp_path / "film_colorized.mkv"
    assert frame_times(output) == frame_times(source) and track_packets(output, 1) == track_packets(source, 1)
    for before, after in zip(decode(source), decode(output), strict=True):
        assert np.array_equal(plane_arrays(before)[0], plane_arrays(after)[0])
    assert psnr(read_frames(output), truth) > 30


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda folder: {"input": folder / "absent.mp4"}, "absent.mp4"),
        (lambda folder: {"refs": folder / "empty"}, "no references"),
        (lambda folder: {"refs": None}, "nothing to learn from"),
        (lambda folder: {"output": folder / "film.mkv", "write": WriteOptions(overwrite=True)}, "is the input"),
        (lambda folder: {"output": folder / "taken.mp4"}, "exists already"),
        (lambda folder: {"output": folder / "o.mp4", "write": WriteOptions(codec="prores")}, "(?i)prores"),
        (lambda folder: {"output": folder / "refs" / "%04d.png"}, "among the references"),
        (lambda folder: {"save_model": folder / "taken.safetensors"}, "exists already"),
        (lambda folder: {"job_folder": folder / "refs"}, "not a job folder"),
        (lambda folder: {"frames": (3, 99)}, "ends at frame 11"),
        (lambda folder: {"device": "cuda:99"}, "no device"),
        (lambda folder: {"scale": 2}, "means nothing to colorize"),
        (lambda folder: {"method": "magic"}, "--method"),
        (lambda folder: {"teacher": folder / "taken.mp4"}, "is no teacher"),
        (lambda folder: {"teacher": folder / "taken.safetensors"}, "spandrel"),
        (lambda folder: {"teacher": folder / "taken.safetensors", "method": "augment"}, "trains on none"),
    ],
)
def test_a_mistake_stops_the_run_before_training_and_leaves_nothing(tmp_path, change, cause):
    film, progress = make_film(tmp_path, "colorize"), Record()
    (tmp_path / "empty").mkdir()
    for name in ("taken.mp4", "taken.safetensors"):
        (tmp_path / name).write_text("mine")
    before = {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}
    with pytest.raises(VidsslError, match=cause) as raised:
        restore(replace(Job("colorize", film.input, film.refs), **change(tmp_path)), progress)
    assert "\n" not in str(raised.value) and "Training" not in progress.stages
    assert {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")} == before


@pytest.mark.skipif(not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="needs a GPU")
@pytest.mark.parametrize("task", TASK_NAMES)
def test_a_gpu_agrees_with_the_cpu(tmp_path, task):
    film = make_film(tmp_path, task)
    on_cpu, on_gpu = (psnr(run(film, device, device=device, steps=20), film.truth) for device in ("cpu", "auto"))
    assert on_gpu == pytest.approx(on_cpu, abs=0.3)
