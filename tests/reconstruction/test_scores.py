import cv2
import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from stokeslab.reconstruction.analysis.scores import Polarimetry, psnr_db, score, ssim

WANG = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1}


def noisy_pair(shape, low=0.0):
    random = np.random.default_rng(0)
    true = cv2.GaussianBlur(random.uniform(low, 1, shape), (0, 0), 1)
    return true + random.normal(0, 0.05, shape), true


@pytest.mark.parametrize("shape, low", [((40, 50), 0), ((30, 20, 3), 0), ((30, 30, 3), -1)])
def test_psnr_and_ssim_equal_scikit_images(shape, low):
    said, true = noisy_pair(shape, low)
    mask, axis = np.ones(shape[:2], bool), 2 if len(shape) == 3 else None
    expected = structural_similarity(said, true, channel_axis=axis, **WANG)
    assert ssim(said, true, mask) == pytest.approx(expected, abs=1e-5)
    expected = peak_signal_noise_ratio(true, said, data_range=1)
    assert psnr_db(said, true, mask) == pytest.approx(expected)


def test_pixels_outside_the_mask_change_nothing():
    said, true = noisy_pair((40, 40))
    mask = np.random.default_rng(1).random((40, 40)) > 0.3
    for measure in (ssim, psnr_db):
        assert measure(np.where(mask, said, 9), true, mask) == measure(said, true, mask)
        assert measure(said, true, mask & False) is None
    assert ssim(said, true, mask) == pytest.approx(ssim(said, true, mask | True), abs=0.03)
    assert ssim(said[:8], true[:8], mask[:8]) is None


def test_aolp_error_is_circular_and_counts_where_the_truth_is_polarized():
    true = Polarimetry(np.array([[0.5, 0.06, 0.04, 0.5]]), np.radians([[178.0, 10, 0, 0]]))
    said = Polarimetry(aolp=np.radians([[2.0, -172, 90, 45]]))
    scores = score(said, true, np.array([[True, True, True, False]]))
    assert scores.pop("aolp_error_deg") == pytest.approx(3)
    assert scores.pop("aolp_error_all_deg") == pytest.approx(32)
    assert set(scores.values()) == {None}


def test_an_error_in_s1_reaches_i0_by_half_and_spares_i45():
    true = np.random.default_rng(0).random((3, 16, 16, 3))
    said = true + np.reshape([0, 0.01, 0], (3, 1, 1, 1))
    scores = score(Polarimetry(stokes=said), Polarimetry(stokes=true), np.ones((16, 16), bool))
    psnrs_db = [scores[f"{name}_psnr_db"] for name in ("i0", "i45", "s1", "s2")]
    assert psnrs_db == pytest.approx([46.02, 100, 40, 100], abs=0.01)
