"""The terms and losses of the papers' methods."""

import sys

import pytest
import torch
from footage_files import CPU, texture
from safetensors.torch import save_file

from vidssl.errors import VidsslError
from vidssl.networks.designs import Design
from vidssl.networks.perceptual import VggFeatures
from vidssl.progress import Progress
from vidssl.settings import load_settings
from vidssl.tasks.denoise import Denoise
from vidssl.tasks.task import Brief
from vidssl.training.batches import Batches
from vidssl.training.distortions import distorted_sets
from vidssl.training.learner import Learner, regime_for
from vidssl.training.losses import PlainLoss
from vidssl.training.quality import QualityJudge, contrastive_loss, learn_quality
from vidssl.training.still_examples import StillExamples
from vidssl.training.stills import Labelled, Stills, evidence_alone
from vidssl.training.tiles import label_picture

TASK = Denoise(Brief(CPU, (32, 32), guided=False))


def picture(seed):
    return torch.from_numpy(texture((32, 32), seed)).permute(2, 0, 1)[None]


def stills_of(*pairs):
    labelled = [lambda pair=pair: Labelled(*pair, torch.ones(1, 1, 32, 32)) for pair in pairs]
    return Stills(TASK, labelled, [lambda: picture(9) / 2])


def pupil(**changes):
    torch.manual_seed(0)
    changes = {"net": "dncnn", "tile": 16, "batch": 4, "pseudo": {"warm_up": 0}, **changes}
    settings, net = load_settings("standard", "denoise", changes), Design("dncnn").build(TASK.layout)
    learner = Learner(net, 45, 0.002, regime=regime_for(settings, net.student, TASK))
    pools = StillExamples(stills_of((picture(0) / 2, picture(0))), net.student, settings, torch.Generator(), Progress())
    return learner, Batches(learner, pools, 45)


def test_the_papers_tcr_is_the_labelled_mean_and_lambda_times_two_more():
    batch = pupil(method="tcr", tcr={"weight": 10, "ratio": 5, "transforms": 2})[1].draw(0)
    assert batch.counts == [("references", 4), ("TCR", 8), ("TCR", 40)]
    shares = (batch.weights / len(batch.weights)).split([4, 8, 40])
    assert [float(share.sum()) for share in shares] == pytest.approx([1, 10, 10])


@pytest.mark.parametrize("ratio", [0, 5])
def test_tcr_on_labelled_tiles_reads_no_others(ratio):
    batches = pupil(method="tcr-labelled", tcr={"ratio": ratio})[1]
    assert [name for name, _ in batches.draw(0).counts] == ["references", "TCR"]
    assert batches.unlabelled.state_dict()["recipe"] is None


@pytest.mark.parametrize("target", ["average", "student"])
def test_gradients_reach_the_target_only_if_it_is_the_students(target):
    assert pupil(method="tcr", tcr={"target": target})[1].draw(0).tiles.label.requires_grad == (target == "student")


def test_augmenting_moves_each_label_with_its_tile():
    tiles = pupil(method="augment", augmentation="transforms", tcr={"rotation": 45})[1].draw(0).tiles
    torch.testing.assert_close(tiles.label, 2 * tiles.coarse, atol=2e-3, rtol=0)
    assert tiles.terms[:2, 0].mean() == 1 and 0.2 < tiles.terms[2:, 0].mean() < 0.6


def test_a_mean_teacher_trails_its_student_by_the_decay_and_changes_what_it_learns():
    def run(weight):
        learner, batches = pupil(method="mean-teacher", mean_teacher={"weight": weight, "noise": 0.15})
        teacher, student = (net.student.noise[0].weight for net in (learner.average, learner.net))
        for step in range(11):
            before, batch = teacher.clone(), batches.draw(step)
            learner.step(batch.tiles, batch.weights, batch.regularisation)
        torch.testing.assert_close(teacher, 0.95 * before + 0.05 * student)
        return student

    assert not torch.allclose(run(0), run(1), atol=1e-4)


def test_the_discriminator_learns_to_tell_dark_answers_from_references():
    batches = pupil(method="adversarial", adversarial={"learning_rate": 0.002})[1]
    for step in range(25):
        assert batches.draw(step).regularisation.requires_grad
    critic = batches.regularisers[0].critic
    assert critic(picture(0) - 0.5).mean() > critic(picture(9) / 2 - 0.5).mean() + 0.3


@pytest.fixture(scope="module")
def vgg(tmp_path_factory):
    """Random weights under VGG-16's names."""
    folder, weights = tmp_path_factory.mktemp("vgg"), {}
    for layer, shape in {0: (64, 3), 2: (64, 64), 5: (128, 64), 7: (128, 128)}.items():
        weights[f"features.{layer}.weight"] = torch.nn.init.kaiming_normal_(torch.empty(*shape, 3, 3))
        weights[f"features.{layer}.bias"] = torch.zeros(shape[0])
    save_file(weights, folder / "model.safetensors")
    return str(folder)


def test_each_loss_is_what_it_is_named_and_ignores_what_is_masked(vgg):
    label, mask = picture(0), torch.ones(1, 1, 32, 32)
    mask[..., :16] = 0
    tiles = label_picture(evidence_alone(TASK, label)[1], label, mask).based_on(torch.zeros_like(label))
    speckle = 0.1 * torch.randn(label.shape).sign()

    def losses(error):
        names = "l2", "l1", "l1+ssim", "perceptual"
        return [float(PlainLoss(name, TASK, vgg)(label + error, tiles)) for name in names]

    assert losses(1 - mask) == pytest.approx([0] * 4, abs=1e-4)
    flat, speckled = losses(0.1), losses(speckle)
    assert flat[:2] == pytest.approx([0.01, 0.1]) and speckled[:2] == pytest.approx([0.01, 0.1])
    assert speckled[2] > flat[2] + 0.1 and speckled[3] > 0.011


def test_a_perceptual_model_that_cannot_be_had_is_named(tmp_path, monkeypatch):
    with pytest.raises(VidsslError, match="does not hold a VGG-16"):
        VggFeatures(str(tmp_path))
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(VidsslError, match=r"\[perceptual\]"):
        VggFeatures("timm/vgg16.tv_in1k")


def test_each_members_references_have_the_curve_and_the_noise_of_one_of_them():
    first, second = picture(0), picture(1)
    stills = stills_of((first**2 / 2, first), (second / 4 + 0.03 * torch.randn(second.shape), second))
    squared, noisy = distorted_sets(stills, 4, torch.Generator())
    torch.testing.assert_close(squared.labelled[1]().view, second**2 / 2, atol=0.01, rtol=0)
    assert float((noisy.labelled[0]().view - first / 4).std()) == pytest.approx(0.03, abs=0.003)
    assert torch.equal(noisy.labelled[0]().answer, first)


def test_the_contrastive_loss_wants_quadrants_grouped_by_teacher():
    by_teacher = torch.eye(4)[None, :, None].expand(2, 4, 4, 4)
    assert contrastive_loss(by_teacher, 0.07) < 1e-4
    assert contrastive_loss(by_teacher.transpose(1, 2), 0.07) == pytest.approx(torch.tensor(4.0).log())


def test_the_judge_prefers_the_restoration_that_is_like_the_references():
    def rivals(seed):
        return picture(seed) * torch.tensor([0.4, 1, 1.7]).view(3, 1, 1, 1)

    torch.manual_seed(0)
    settings = load_settings("standard", "denoise").ensemble
    features = learn_quality(map(rivals, range(8)), 8, settings, 25, torch.Generator(), Progress()).eval()
    judge = QualityJudge(features, map(picture, range(8, 12)))
    # A black answer from the supervised network leaves the choice to the features.
    assert [int(judge.merits(rivals(seed), torch.zeros(1, 3, 32, 32)).argmax()) for seed in range(12, 16)] == [1] * 4
    blind = QualityJudge(lambda pictures: torch.ones(len(pictures), 1), [picture(0)])
    assert [int(blind.merits(rivals(12), rival[None]).argmax()) for rival in rivals(12)] == [0, 1, 2]
