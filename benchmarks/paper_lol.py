"""The pseudo-label paper on LOL with 5% labels, how well its judge chooses, and SMSNet with all labels.

LOL is a folder with the subfolders our485 and eval15, each of which holds low and high.
"""

from contextlib import contextmanager
from unittest.mock import patch

import click
import numpy as np
import torch
from measuring import describe_machine, print_table
from paper_trials import (
    FOLDER,
    SCALED_DOWN,
    choose_references,
    guided_presets,
    keep_option,
    photo_trial,
    size_option,
    workplace,
    write_preset,
)

from vidssl.media.stills import read_still
from vidssl.training import still_trainer
from vidssl.training.losses import similarity

SMALL = SCALED_DOWN | {"batch": 8, "tile": 40, "learning_rate": 0.002, "band_steps": 0.4, "pseudo": {"share": 0.75}}
FEW = {"steps": 0.4, "judge_steps": 0.25, "judge_batch": 3, "judge_learning_rate": 0.001}
# The splits, the changes to the preset, and the multiple of its steps for all labels.
SIZES = {
    "smoke": (1, SMALL | {"steps": 4, "ensemble": FEW | {"members": 2}}, 1),
    "half-hour": (3, SMALL | {"steps": 600, "ensemble": FEW | {"members": 12}}, 5),
    "full": (10, {}, 1),
}
# The paper's supervised network sees flipped tiles, as all its others do.
METHODS = {
    "Supervised": "augment",
    "Mean teacher": "mean-teacher",
    "Adversarial": "adversarial",
    "Pseudo-labels": "pseudo",
}
JUDGED_PHOTOGRAPHS = 150


@contextmanager
def watching_ensembles():
    """Gives a list that gains each ensemble that is trained meanwhile."""
    seen, make = [], still_trainer.Ensemble
    with patch.object(still_trainer, "Ensemble", lambda *parts: seen.append(make(*parts)) or seen[-1]):
        yield seen


def judged(ensemble, files):
    """For each photograph, the low-pass SSIM of every member, of the judge's choice and of the supervised network."""
    task, network, rows = ensemble.teachers.task, ensemble.supervised, []
    for file in files:
        dark, truth = (read_still(file.parents[1] / part / file.name) for part in ("low", "high"))
        view = network.at_working_size(task.view_of(dark, {}))
        verdict = ensemble.choose(view, torch.Generator())
        answers = torch.cat([verdict.candidates, network.answer(task.view_of(dark, {}), 1).offset]).clamp(0, 1)
        *members, supervised = similarity(answers, network.at_working_size(truth.rgb[None]).to(view).expand_as(answers))
        rows.append([*members, members[verdict.best], supervised])
    return torch.tensor(rows).numpy()


def judge_row(name, ssims):
    members, chosen, supervised = ssims[:, :-2], ssims[:, -2], ssims[:, -1]
    # One member may simply be better, which a judge need not look at the picture to exploit.
    shares = np.mean(chosen == members.max(1)), 1 / members.shape[1], np.bincount(members.argmax(1)).max() / len(ssims)
    means = chosen, members, members.max(1), supervised
    return name, *(f"{share:.0%}" for share in shares), *(f"{each.mean():.3f}" for each in means)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("lol", type=FOLDER)
@size_option
@keep_option
def main(lol, size, keep):
    (splits, changes, longer), train, test = SIZES[size], lol / "our485", lol / "eval15"
    files, results, verdicts = sorted((train / "high").glob("*.png")), {}, []
    describe_machine()

    def row(name, split, preset, refs):
        scores, seconds = photo_trial("denoise", preset, train / "low", refs, test / "low", test / "high")
        results.setdefault(name, []).append((scores.mean_psnr, scores.ssim))
        return name, split, f"{scores.mean_psnr:.2f}", f"{scores.ssim:.3f}", seconds

    def rows(work, ensembles):
        for split in range(splits):
            refs = choose_references(files, 0.05, split, work / f"refs-{split}")
            for name, method in METHODS.items():
                preset = write_preset(work, "paper-pseudo", "denoise", changes, {"method": method, "seed": split})
                yield row(name, split, preset, refs)
            unlabelled = [file for file in files if not (refs / file.name).exists()]
            verdicts.append(judged(ensembles.pop(), unlabelled[:: len(unlabelled) // JUDGED_PHOTOGRAPHS]))
        for name, preset in guided_presets(work, "denoise", size).items():
            yield row(name, 0, preset, work / "refs-0")
        more = {"steps": changes["steps"] * longer} if changes else {"band_steps": 1.0}
        preset = write_preset(work, "paper-pseudo", "denoise", changes, {"method": "augment"}, more)
        yield row("Supervised, with all labels", "", preset, train / "high")

    with workplace(keep) as work, watching_ensembles() as ensembles:
        print_table("Method | Split | PSNR, dB | SSIM | CPU, s", rows(work, ensembles))
    summary = ((name, *np.transpose(runs)) for name, runs in results.items())
    print_table(
        "Mean ± half the range | PSNR, dB | SSIM",
        (
            (name, f"{x.mean():.2f} ± {np.ptp(x) / 2:.2f}", f"{y.mean():.3f} ± {np.ptp(y) / 2:.3f}")
            for name, x, y in summary
        ),
    )
    print_table(
        "Split | Judge picks the best | Chance | Best fixed member | SSIM: chosen | Random | Best | Supervised",
        map(judge_row, range(splits), verdicts),
    )


if __name__ == "__main__":
    main()
