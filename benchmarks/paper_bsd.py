"""The TCR paper's claims for BSD500 with 10% labels: denoising gains 3.0 dB, and λ = 10 and a ratio of 10 are best.

BSD500 is a folder with the subfolders train (400 photographs) and test (100).
"""

import click
import cv2
import numpy as np
from measuring import describe_machine, print_table
from paper_trials import (
    FOLDER,
    SCALED_DOWN,
    careful_tcr,
    choose_references,
    guided_presets,
    keep_option,
    photo_trial,
    save,
    size_option,
    workplace,
    write_preset,
)
from PIL import Image

from vidssl.api import Job, evaluate, restore

SCALE = 3
SMALL = SCALED_DOWN | {"batch": 2, "tile": 32, "learning_rate": 0.002, "tcr": {"shift": 4}}
# Photographs to train and to test on, the changes to the preset, and the other values of λ and of the ratio.
SIZES = {
    "smoke": (20, 2, SMALL | {"steps": 3}, [1], [1]),
    "half-hour": (400, 100, SMALL | {"steps": 1200}, [0.1, 1, 100], [1, 5]),
    "full": (400, 100, {}, [0.1, 1, 100, 1000, 10000], [1, 2, 5, 20]),
}


def noisy(clean, random):
    return clean + random.normal(0, random.uniform(0, 55), clean.shape)


def shrunk(clean, random):
    return np.asarray(Image.fromarray(clean).resize((clean.shape[1] // SCALE, clean.shape[0] // SCALE), Image.BICUBIC))


SPOIL = {"denoise": noisy, "upscale": shrunk}


def lay_out(task, files, folder, random):
    for file in files:
        clean = cv2.imread(str(file))
        clean = clean[: clean.shape[0] // SCALE * SCALE, : clean.shape[1] // SCALE * SCALE]
        save(folder / "truth" / f"{file.stem}.png", clean)
        save(folder / "input" / f"{file.stem}.png", SPOIL[task](clean, random))
    return folder


def rows(task, bsd500, size, work):
    (*counts, changes, weights, ratios), random = SIZES[size], np.random.default_rng(0)
    train, test = (
        lay_out(task, sorted((bsd500 / part).glob("*.jpg"))[:count], work / part, random)
        for part, count in zip(("train", "test"), counts, strict=True)
    )
    few = choose_references(sorted((train / "truth").iterdir()), 0.1, 0, work / "refs")
    variants = {
        "Supervised": {"method": "supervised"},
        "Augmented": {"method": "augment"},
        "TCR on labelled photographs": {"method": "tcr-labelled"},
        "TCR on all: λ 10, ratio 10": {},
        **{f"λ {weight}": {"tcr": {"weight": float(weight)}} for weight in weights},
        **{f"Ratio {ratio}": {"tcr": {"ratio": float(ratio)}} for ratio in ratios},
        "TCR on all, careful": careful_tcr(task),
    }

    def cells(scores, seconds=""):
        return f"{scores.mean_psnr:.2f}", f"{scores.fsim:.4f}", seconds

    def trial(preset, refs):
        return cells(*photo_trial(task, preset, train / "input", refs, test / "input", test / "truth"))

    for name, variant in variants.items():
        yield name, *trial(preset := write_preset(work, "paper-tcr", task, changes, variant), few)
    model = next(preset.parent.glob("*.vidssl/model-1.safetensors"))
    untouched = restore(Job(task, test / "input", None, work / "untouched", model=model, strength=0, photos=True))
    yield "Not restored", *cells(evaluate(untouched.output, test / "truth", photos=True))
    everything = write_preset(work, "paper-tcr", task, changes, {"method": "supervised"})
    yield "Supervised, with all labels", *trial(everything, train / "truth")
    for name, preset in guided_presets(work, task, size).items():
        yield name, *trial(preset, few)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("bsd500", type=FOLDER)
@click.option("--task", "tasks", type=click.Choice(list(SPOIL)), multiple=True, default=list(SPOIL))
@size_option
@keep_option
def main(bsd500, tasks, size, keep):
    describe_machine()
    for task in tasks:
        with workplace(keep) as work:
            print_table(f"{task} | PSNR, dB | FSIM | CPU, s", rows(task, bsd500, size, work))


if __name__ == "__main__":
    main()
