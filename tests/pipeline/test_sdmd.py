import numpy as np
import pytest
import scipy.ndimage
from footage import scene
from hypothesis import given
from hypothesis import strategies as st

import saliflow
from saliflow.pipeline.methods.sdmd import Sdmd, kernels
from saliflow.pipeline.methods.sdmd.refine import difference_of_gaussians
from saliflow.pipeline.methods.sdmd.streaming import StreamingDmd
from saliflow.pipeline.methods.sdmd.window import WindowDmd

EIGENVALUES = np.array([1, 0.99 * np.exp(0.9j), 0.99 * np.exp(-0.9j), np.exp(2.1j), np.exp(-2.1j)])


def linear_system(steps, pixels=2000):
    """Snapshots within 0..255 that follow EIGENVALUES exactly, and their constant part."""
    rng = np.random.default_rng(0)
    still = rng.uniform(100, 150, pixels)
    waves = 20 * np.exp(2j * np.pi * rng.random((2, pixels)))
    return still + 2 * (EIGENVALUES[[1, 3]] ** np.arange(steps)[:, None] @ waves).real, still


def batch_dmd(snapshots):
    """Eigenvalues, slowest first, and the slowest mode's part in the last snapshot (eqs. 3-6)."""
    left, values, right = np.linalg.svd(snapshots[:-1].T.astype(float), full_matrices=False)
    rank = (values > 1e-9 * values[0]).sum()
    left, values, right = left[:, :rank], values[:rank], right[:rank]
    eigenvalues, vectors = np.linalg.eig(left.T @ snapshots[1:].T @ right.T / values)
    order = np.argsort(np.abs(np.log(eigenvalues + 0j)))
    amplitudes = np.linalg.solve(vectors, left.T @ snapshots[-1])
    return eigenvalues[order], np.abs(left @ vectors[:, order[0]] * amplitudes[order[0]])


def fed(model, snapshots):
    for snapshot in snapshots:
        model.update(snapshot)
    return model


def assert_same_values(ours, theirs, tolerance):
    assert len(ours) == len(theirs) and np.abs(ours[:, None] - theirs).min(axis=0).max() < tolerance


@pytest.mark.parametrize(("forgetting", "max_rank"), [(1, 100), (0.5, 100), (0.95, 5)])
def test_update_finds_known_eigenvalues(forgetting, max_rank):
    snapshots, still = linear_system(30)
    model = fed(StreamingDmd(2000, forgetting=forgetting, max_rank=max_rank), snapshots)
    eigenvalues, modes, amplitudes = model.decompose()
    assert_same_values(eigenvalues, EIGENVALUES, 1e-8)
    assert_same_values(eigenvalues, batch_dmd(snapshots)[0], 1e-8)
    assert np.allclose(model.background(), still) and np.allclose(modes @ amplitudes, snapshots[-1])


def test_window_finds_known_eigenvalues_in_bytes():
    snapshots, still = linear_system(30)
    model = fed(WindowDmd(2000, window=5), snapshots.round().astype(np.uint8))
    assert_same_values(model.decompose().eigenvalues, EIGENVALUES, 0.02)
    assert np.abs(model.background() - still).mean() < 3


@given(st.integers(0, 1000), st.integers(2, 20))
def test_both_forms_equal_batch_dmd(seed, window):
    snapshots = scene(window + 8, (24, 32), seed)[0][..., 0].reshape(window + 8, -1)
    snapshots = snapshots + np.random.default_rng(seed).integers(0, 4, snapshots.shape, np.uint8)
    eigenvalues, background = batch_dmd(snapshots[-window - 1 :])
    sliding = fed(WindowDmd(768, window=window), snapshots)
    for model in (sliding, fed(StreamingDmd(768, forgetting=1), snapshots[-window - 1 :])):
        assert_same_values(model.decompose().eigenvalues, eigenvalues, 1e-3)
        assert np.abs(model.background() - background).max() < 0.2


def test_compression_lets_the_basis_follow_a_new_scene():
    rng = np.random.default_rng(0)
    old, new = rng.uniform(0, 255, (2, 500))
    snapshots = [each + rng.normal(0, 1, 500) for each in [old] * 20 + [new] * 40]
    assert np.abs(fed(StreamingDmd(500, max_rank=3, forgetting=0.8), snapshots).background() - new).mean() < 2


@given(st.lists(st.floats(-1.5, 1.5), min_size=1, max_size=12))
def test_fast_root_is_the_nearest_or_is_withheld(coefficients):
    polynomial = np.array([*coefficients, 1.0])
    root = kernels.real_root_nearest_one(polynomial)
    if not np.isnan(root):
        roots = np.roots(polynomial[::-1]) + 1e-300j
        assert root == pytest.approx(roots[np.abs(np.log(roots)).argmin()], abs=1e-6)
    assert kernels.real_root_nearest_one(np.poly([1.01, -0.5, 0.2])[::-1].copy()) == pytest.approx(1.01)


def test_filter_equals_two_spatial_blurs():
    image = np.random.default_rng(0).uniform(0, 255, (45, 61)).astype(np.float32)
    narrow, wide = (scipy.ndimage.gaussian_filter(image, sigma, truncate=8) for sigma in (2, 10))
    assert np.abs(difference_of_gaussians(image) - (narrow - wide)).max() < 0.05


def test_form_follows_from_the_parameters():
    assert (Sdmd().window, Sdmd(forgetting=0.95).window, Sdmd(max_rank=10).window) == (40, None, None)


@pytest.mark.parametrize("parameters", [{}, {"multiscale": True}, {"forgetting": 0.95, "max_rank": 4}])
def test_map_peaks_on_the_moving_object(parameters):
    frames, masks = scene(50)
    maps = saliflow.saliency(frames, "sdmd", **parameters).values[20:]
    assert maps[masks[20:]].mean() > 5 * maps[~masks[20:]].mean()


@pytest.mark.parametrize("form", ["window", "update"])
@pytest.mark.parametrize("shape", [(1, 16, 16), (2, 17, 33), (50, 5, 7)])
def test_still_black_and_tiny_video_is_dark(form, shape):
    still = np.broadcast_to(np.random.default_rng(0).integers(0, 256, shape[1:], np.uint8), shape)
    for frames in (still, np.zeros(shape, np.uint8), np.full(shape, 255, np.uint8)):
        maps = saliflow.saliency(frames, "sdmd", form=form)
        assert maps.shape == shape and not maps.values.any() and np.isfinite(maps.peak).all()


def test_background_and_modes_can_be_stored(tmp_path):
    frames, _ = scene(30)
    result = saliflow.run(frames, tmp_path, "sdmd", keep_background=True, keep_modes=3)["array", "sdmd"].isel(
        frame=-1
    )
    assert abs(result.eigenvalues.values[0] - 1) < 0.01
    assert np.abs(np.abs(result.modes[0] * result.amplitudes[0]) - result.background).max() <= 0.51


def test_forms_agree_on_real_video(data):
    highway = data / "cdnet/baseline/highway/input"
    fast, general = (
        saliflow.saliency(highway, "sdmd", start=34, end=40, form=form) for form in ("window", "update")
    )
    assert (
        np.mean(
            [
                np.corrcoef(a.ravel(), b.ravel())[0, 1]
                for a, b in zip(fast.values[41:], general.values[41:], strict=True)
            ]
        )
        > 0.99
    )
