import numpy as np
import pytest
import torch
from media_files import make_video
from skimage import color, data, metrics
from tiny_film import colour_pictures, write_frames

from vidssl.api import VidsslError, evaluate
from vidssl.jobs.fsim import fsim
from vidssl.jobs.metrics import delta_e


def reference_delta_e(first, second):
    return color.deltaE_ciede2000(color.rgb2lab(first), color.rgb2lab(second)).mean()


def test_scores_agree_with_scikit_image(tmp_path):
    truth, random = np.array(colour_pictures()[:4]), np.random.default_rng(0)
    noise = random.normal(size=truth.shape) * np.reshape([3, 6, 25, 9], (4, 1, 1, 1))
    made = (truth + noise).clip(0, 255).astype(np.uint8)
    video = make_video(tmp_path / "made.mkv", list(made), "ffv1", "bgr0")
    scores = evaluate(video, write_frames(tmp_path / "truth", truth, first=1001))

    wang = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": -1}
    ssim = np.mean([metrics.structural_similarity(*pair, **wang) for pair in zip(truth, made, strict=True)])
    assert (scores.frames, scores.worst_frame) == (4, 1003)
    assert scores.psnr == pytest.approx(metrics.peak_signal_noise_ratio(truth, made), abs=1e-3)
    assert scores.worst_psnr == pytest.approx(metrics.peak_signal_noise_ratio(truth[2], made[2]), abs=1e-3)
    assert scores.mean_psnr == pytest.approx(np.mean(list(map(metrics.peak_signal_noise_ratio, truth, made))), abs=1e-3)
    assert scores.fsimc < scores.fsim < 0.99
    assert scores.ssim == pytest.approx(ssim, abs=1e-4)
    assert scores.delta_e == pytest.approx(reference_delta_e(truth, made), rel=1e-3)


@pytest.mark.parametrize("pairing", ["any colours", "grey against colour", "dark colours", "blues"])
def test_colour_difference_holds_all_over_the_gamut(pairing):
    first, second = np.random.default_rng(0).random((2, 300, 300, 3), np.float32)
    if pairing == "grey against colour":
        first = first[..., [0, 0, 0]]
    gains = np.float32({"dark colours": 0.08, "blues": [0.3, 0.3, 1]}.get(pairing, 1))
    first, second = first * gains, second * gains
    ours = delta_e(*(torch.from_numpy(picture).permute(2, 0, 1) for picture in (first, second)))
    assert ours == pytest.approx(reference_delta_e(first, second), rel=2e-3)


def test_flicker_is_the_change_of_the_error_not_its_size(tmp_path):
    pictures = [picture.clip(0, 240) for picture in colour_pictures()[:4]]
    truth = write_frames(tmp_path / "truth", pictures)
    steady = write_frames(tmp_path / "steady", [picture + 6 for picture in pictures])
    pulsing = write_frames(tmp_path / "pulsing", [picture + 6 * (at % 2) for at, picture in enumerate(pictures)])
    assert evaluate(steady, truth).flicker == pytest.approx(0, abs=1e-3)
    assert evaluate(pulsing, truth).flicker == pytest.approx(6, abs=1e-3)


def test_a_part_is_scored_only_against_the_frames_named(tmp_path):
    pictures = colour_pictures()[:5]
    part, truth = write_frames(tmp_path / "part", pictures[2:4]), write_frames(tmp_path / "truth", pictures)
    scores = evaluate(part, truth, frames=(2, 3))
    assert (scores.psnr, scores.ssim, scores.delta_e, scores.fsimc) == pytest.approx((100, 1, 0, 1), abs=1e-4)
    with pytest.raises(VidsslError, match="has 2 frames, against 5"):
        evaluate(part, truth)
    with pytest.raises(VidsslError, match="has frames 0-4"):
        evaluate(part, truth, frames=(4, 5))


def test_sizes_must_match(tmp_path):
    with pytest.raises(VidsslError, match=r"is 64x48, but .* is 96x64"):
        evaluate(make_video(tmp_path / "a.mp4", 2), write_frames(tmp_path / "b", colour_pictures()[:2]))


@pytest.mark.parametrize(
    ("part", "spoil", "expected"),
    [
        (np.s_[:, :], lambda picture: picture // 32 * 32, (0.95513, 0.95270)),
        (np.s_[100:301, 100:253], lambda picture: np.roll(picture, 2, 1), (0.78091, 0.77937)),
        (np.s_[100:301, 100:253], lambda picture: picture.mean(2, keepdims=True).repeat(3, 2), (0.99771, 0.96371)),
    ],
)
def test_fsim_agrees_with_piq(part, spoil, expected):
    """The figures are those of piq 0.8.0, which cannot be installed without torchvision."""
    picture = data.astronaut()[part]
    pair = (torch.from_numpy(each.astype(np.float32) / 255).permute(2, 0, 1) for each in (picture, spoil(picture)))
    assert fsim(*pair) == pytest.approx(expected, abs=2e-5)
