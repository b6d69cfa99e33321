import numpy as np
import pytest
import torch
from footage_files import CPU, make_film, shot, texture

from vidssl.networks.evidence import LARGEST_DOUBT, Evidence
from vidssl.networks.guided import GuidedNet
from vidssl.networks.models import build_network, shipped_weights
from vidssl.progress import Progress
from vidssl.settings import load_settings
from vidssl.tasks.colorize import Colorize
from vidssl.training.examples import Examples
from vidssl.training.focus import interest_in, trace_doubts
from vidssl.training.learner import tile_errors
from vidssl.training.tiles import TilePool, label_picture


def pull(difference, uncertainty, doubt=0.0):
    """How hard a label draws a student that is this far from it."""
    offset = torch.full((1, 1, 4, 4), difference, requires_grad=True)
    terms = torch.tensor([1, uncertainty]).view(1, 2, 1, 1).expand(1, 2, 4, 4)
    tile_errors(offset.square(), torch.tensor(doubt), terms).sum().backward()
    return float(offset.grad.sum())


def test_a_label_pulls_only_as_far_as_the_student_is_worse_than_it():
    assert pull(0.01, 0.0) == pytest.approx(1, abs=0.01)
    assert pull(0.01, 0.05) < 0.02
    assert pull(0.5, 0.05) > 0.9
    assert pull(0.5, 0.05, doubt=-12.0) < 0.1
    assert pull(0.5, 0.05, doubt=LARGEST_DOUBT) > 0.9


def test_tiles_are_cut_where_the_interest_is():
    student, columns = GuidedNet(Colorize.layout).student, torch.arange(128.0).expand(1, 2, 64, 128)
    picture = label_picture(Evidence(torch.zeros(1, 9, 64, 128), torch.zeros(1, 13, 32, 64)), columns)
    errors = torch.zeros(1, 1, 8, 16)
    errors[..., 12:] = 1

    def share_on_the_right(interest):
        pool = TilePool(student, 8, 400, CPU)
        pool.cut(picture, 400, torch.Generator().manual_seed(0), interest)
        return float(pool.tiles.label.float().mean((1, 2, 3)).gt(88).float().mean())

    assert share_on_the_right(None) < 0.4 and share_on_the_right(interest_in(errors, 1)) > 0.6


def untrackable_on_the_right(folder):
    truth = np.stack([texture((128, 96), 0)] * 8)
    for frame, picture in enumerate(truth):
        picture[24:72, 80:120] = texture((40, 48), frame + 1)
    return make_film(folder, "colorize", truth, refs=[0]).footage()


def test_a_round_trip_strays_only_where_tracking_fails(tmp_path):
    footage = untrackable_on_the_right(tmp_path)
    left, right = footage.round_trip(footage.references[0], 6).abs().chunk(2, -1)
    assert right.mean() > 10 * left.mean()


def test_a_round_trip_undoes_a_pan(tmp_path):
    footage = make_film(tmp_path, "colorize", shot(8), refs=[0]).footage()
    (reference,) = footage.references
    one_way = footage.guide(reference, 0, 6).flow[:, 0]
    assert footage.round_trip(reference, 6)[:, 0].abs().median() < one_way.abs().median() / 10


def test_doubts_are_traced_to_where_the_reference_shows_their_cause(tmp_path):
    footage = untrackable_on_the_right(tmp_path)
    mixer = build_network(Colorize.layout, shipped_weights("colorize"), CPU).mixer
    left, right = trace_doubts(footage, mixer, footage.moments(0, [3, 6]))[0].chunk(2, -1)
    assert right.sum() > 4 * left.sum()


def test_a_guest_that_knows_better_improves_the_pseudo_labels(tmp_path):
    film = make_film(tmp_path, "denoise", shot(8, (64, 64)), refs=[1])
    footage, truth = film.footage(), torch.from_numpy(film.truth).movedim(-1, 1)
    net, settings = build_network(footage.task.layout, None, CPU), load_settings("standard", "denoise")

    def oracle(view):
        return truth[(truth - view).square().mean((1, 2, 3)).argmin(), None]

    def expected_error(guest):
        torch.manual_seed(0)
        examples = Examples(footage, range(8), net, settings, torch.Generator().manual_seed(0), Progress(), guest)
        pool = examples.unlabelled(100, net)
        return float(pool.tiles.terms[: pool.count, 1].float().mean())

    assert expected_error(oracle) < expected_error(None) * 0.75
