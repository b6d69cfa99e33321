from dataclasses import replace

import pytest
import torch
from footage_files import CPU, make_film

from vidssl.frames import box_blur
from vidssl.networks.models import build_network, shipped_weights
from vidssl.tasks.catalogue import TASKS
from vidssl.training.judge import calibrate_judge, describe
from vidssl.training.labelled import labelled_moments
from vidssl.training.teachers import propose


@pytest.mark.parametrize("name", TASKS)
def test_the_judge_prefers_the_better_candidate_in_each_region(tmp_path, name):
    torch.manual_seed(0)
    film, rng = make_film(tmp_path, name), torch.Generator().manual_seed(0)
    footage = film.footage()
    task = footage.task
    net = build_network(task.layout, shipped_weights(name), CPU)
    half = task.answer_size[0] // 2

    def rivals(moment, truth, spoilt_left):
        """Two candidates, each true in one half of the picture and blotched in the other."""
        proposals = propose(task, net.mixer, moment, 1)
        offsets = (truth - proposals.guess).repeat(2, 1, 1, 1)
        blotches = box_blur(torch.randn(offsets.shape, generator=rng), 1) * 0.2
        offsets[spoilt_left, ..., :half] += blotches[0, ..., :half]
        offsets[1 - spoilt_left, ..., half:] += blotches[1, ..., half:]
        return replace(proposals, offsets=offsets)

    cases = [
        (moment.view, rivals(moment, anchor.answer, turn % 2), anchor.answer, anchor.mask)
        for turn, (moment, anchor) in enumerate(labelled_moments(footage, footage.references, 4, rng))
    ]
    judge = calibrate_judge(task, cases, rng)

    (unseen,) = footage.moments(0, [10])
    rgb = torch.from_numpy(film.truth[10]).permute(2, 0, 1)[None]
    truth = (
        rgb
        if task.layout.channels == 3
        else task.untouched(replace(unseen, picture=replace(unseen.picture, pixels=rgb[0])))
    )
    shares, _ = judge.verdict(describe(task, unseen.view, rivals(unseen, truth, spoilt_left=0)))
    left, right = shares[0].chunk(2, -1)
    assert left.mean() < 0.15 and right.mean() > 0.85
