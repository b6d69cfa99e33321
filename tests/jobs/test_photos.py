"""Whole runs over folders of photographs."""

import gc
from dataclasses import replace

import numpy as np
import pytest
from footage_files import degrade, psnr, texture, to_bytes
from long_film import Record, StopAt, Stopped
from PIL import Image, ImageCms

from vidssl.api import Job, Progress, VidsslError, WriteOptions, evaluate, restore
from vidssl.media.image_files import ImageFile

ORIENTATION, MAKER = 0x0112, 0x010F
SIZES = {"a.png": (96, 64), "b.png": (64, 112), "c.png": (80, 80), "d #1.png": (50, 54)}


def save(path, picture, **options):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(to_bytes(picture)).save(path, **options)


def lay_out(folder, task="denoise", sizes=SIZES, **options):
    """The first two have references."""
    for number, (name, size) in enumerate(sizes.items()):
        truth = texture(size, number, tint=(0.1, 0, -0.1))
        save(folder / "in" / name, degrade(task, truth[None])[0])
        for place in ("truth", "refs")[: 1 + (number < 2)]:
            save(folder / place / name, truth)
    (folder / "small.toml").write_text("batch = 6\ntile = 16\nlearning_rate = 0.003\nensemble = { judge_batch = 1 }")
    return Job(task, folder / "in", folder / "refs", preset=folder / "small.toml", photos=True, **options)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(("task", "net"), [("colorize", "guided"), ("denoise", "guided"), ("upscale", "edsr")])
def test_photographs_of_mixed_sizes_are_restored_under_their_names(tmp_path, task, net):
    job, progress = lay_out(tmp_path, task, net=net, steps=30), Record()
    result = restore(job, progress)
    saved = replace(job, refs=None, steps=None, model=result.model)
    untouched = restore(replace(saved, strength=0, output=tmp_path / "untouched"))
    after, before = (evaluate(each.output, tmp_path / "truth", photos=True) for each in (result, untouched))
    assert after.frames == 4 and after.mean_psnr > before.mean_psnr + 0.2 and after.worst_photo in SIZES
    assert [(each.file.name, each.frame) for each in result.references] == [("a.png", 0), ("b.png", 1)]
    assert "Training the judge" in progress.stages and Image.open(result.review).width > 100
    assert contents(restore(replace(saved, output=tmp_path / "again")).output) == contents(result.output)
    assert contents(result.output).keys() == SIZES.keys()


def test_a_photographers_folder_is_taken_as_it_is(tmp_path):
    job, progress = lay_out(tmp_path, "colorize", steps=0), Record()
    truth, exif = texture((64, 96), 7), Image.Exif()
    exif.update({ORIENTATION: 6, MAKER: "Maker"})
    grey, profile = degrade("colorize", truth), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    save(job.input / "IMG_1.JPG", np.rot90(grey), exif=exif, icc_profile=profile, quality=98)
    save(job.refs / "img_1.tif", texture((64, 96), 7).repeat(2, 0).repeat(2, 1))
    save(job.input / "scan.bmp", grey[..., 0])
    save(job.refs / "lost.png", truth)
    for stray in ("._IMG_1.JPG", ".DS_Store", "Thumbs.db", "IMG_1.xmp", "IMG_1.CR2"):
        (job.input / stray).write_bytes(b"not a picture")
    result = restore(job, progress)
    assert result.output == tmp_path / "in_colorized"
    assert contents(result.output).keys() == {*SIZES, "IMG_1.JPG", "scan.png"}
    assert result.references[0].file.name == "img_1.tif" and result.references[0].fit > 0.9
    assert all(name in " ".join(progress.notices) for name in ("lost.png", "IMG_1.CR2"))
    made = Image.open(result.output / "IMG_1.JPG")
    assert (made.format, made.getexif().get(ORIENTATION, 1), made.getexif()[MAKER]) == ("JPEG", 1, "Maker")
    assert made.info["icc_profile"] == profile and psnr(np.asarray(made) / 255, grey) > 35
    assert Image.open(result.output / "scan.png").mode == "RGB"


def test_a_stopped_run_goes_on_to_the_same_photographs(tmp_path):
    job = lay_out(tmp_path, net="dncnn", method="tcr", steps=4)
    for stage, done in (("Placing references", 1), ("Training", 3), ("Rendering", 3)):
        with pytest.raises(Stopped):
            restore(job, StopAt(stage, done))
        assert not list((tmp_path / "in_denoised").glob("*.png"))
    progress = Record()
    result = restore(job, progress)
    assert result.rendered == 1 and "Training" not in progress.stages
    assert contents(result.output) == contents(restore(replace(job, output=tmp_path / "calm")).output)
    with pytest.raises(VidsslError, match="exists already"):
        restore(job)


def test_no_more_pictures_are_held_for_there_being_more(tmp_path):
    job, held = (
        lay_out(tmp_path, sizes={f"{n}.png": (32, 32) for n in range(12)}, net="dncnn", method="tcr", steps=2),
        [],
    )

    class Count(Progress):
        def update(self, stage, done, total):
            if done == total > 2:
                held.append(sum(type(each) is ImageFile for each in gc.get_objects()))

    gc.collect()
    before = sum(type(each) is ImageFile for each in gc.get_objects())
    restore(job, Count())
    assert len(held) == 2 and max(held) <= before + 3


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda job: replace(job, output=job.input, write=WriteOptions(overwrite=True)), "holds the originals"),
        (lambda job: replace(job, output=job.refs, write=WriteOptions(overwrite=True)), "holds the originals"),
        (lambda job: replace(job, output=job.input / "%06d.png"), "give -o a folder"),
        (lambda job: replace(job, input=job.refs, photos=False), "pass --photos"),
        (lambda job: replace(job, output=job.preset), "give -o a folder"),
        (lambda job: replace(job, input=job.input / "a.png"), "cannot be read as a folder"),
        (lambda job: replace(job, write=WriteOptions(codec="ffv1")), "--codec means nothing with --photos"),
        (lambda job: replace(job, frames=(2, 4)), "has photographs 0-3"),
        (lambda job: save(job.input / "c.bmp", texture((32, 32), 0)), "would both be written as c.png"),
        (lambda job: save(job.refs / "a.jpg", texture((96, 64), 0)), "not clear which of a.png, a.jpg, a.png"),
        (lambda job: save(job.refs / "a.png", texture((64, 96), 5)), "cannot be lined up"),
        (lambda job: save(job.input / "icon.png", texture((16, 16), 0)), "too small. Move away icon.png"),
        (lambda job: (job.input / "c.png").write_bytes(b"") and None, "cannot be read as an image"),
        (
            lambda job: [file.rename(file.with_stem(file.stem * 2)) for file in job.refs.iterdir()] and None,
            "No file in",
        ),
    ],
)
def test_mistakes_are_named_before_training_and_change_nothing(tmp_path, spoil, cause):
    job = lay_out(tmp_path, steps=1)
    job = spoil(job) or job
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(VidsslError, match=cause):
        restore(job, StopAt("Preparing references", 0))
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_a_photograph_without_its_truth_is_not_scored(tmp_path):
    job = lay_out(tmp_path)
    with pytest.raises(VidsslError, match=r"nothing named like c\.png, d #1\.png"):
        evaluate(job.input, job.refs, photos=True)
