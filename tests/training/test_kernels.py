import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semae.training.cpu.kernels.adam import update_from_gradient, update_from_product
from semae.training.cpu.kernels.compiler import FEATURES
from semae.training.cpu.kernels.layers import backward, forward
from semae.training.threads import torch_threads

MARGIN = 301
# Around the edges of tiles and of blocks, and wide enough for several threads.
WIDTHS = st.integers(1, 40) | st.sampled_from([127, 128, 129, 255, 256, 257, 283, 513, 700])
LAYERS = {
    "n_samples": st.integers(1, 35),
    "n_inputs": WIDTHS,
    "n_outputs": WIDTHS,
    "rounded": st.booleans(),
    "n_threads": st.integers(1, 3),
}


def guarded(*shapes):
    """Random arrays, unaligned and between NaNs, which would spread if they were used."""
    rng = np.random.default_rng(sum(map(sum, shapes)))
    for shape in shapes:
        array = np.full(np.prod(shape) + 2 * MARGIN, np.nan, np.float32)[MARGIN:-MARGIN].reshape(shape)
        array[:] = rng.standard_normal(shape)
        yield array


def operand(array, rounded):
    """In float64; if `rounded`, at the nearest number with bf16's eight significant bits."""
    fraction, exponent = np.frexp(array.astype(np.float64))
    return np.ldexp(np.trunc(256 * fraction + np.sign(fraction) / 2) / 256 if rounded else fraction, exponent)


@settings(max_examples=150)
@given(**LAYERS, slope=st.sampled_from([0.0, 0.01, 1.0]))
def test_a_layer_of_any_shape_follows_its_formula(n_samples, n_inputs, n_outputs, rounded, n_threads, slope):
    inputs, weight, bias, gradient = guarded(
        (n_samples, n_inputs), (n_outputs, n_inputs), (n_outputs,), (n_samples, n_outputs)
    )
    with torch_threads(n_threads):
        outputs = forward(inputs, weight, bias, slope, rounded, n_threads)
        earlier = backward(gradient, weight, inputs, slope, rounded, n_threads)
    sums = operand(inputs, rounded) @ operand(weight, rounded).T + bias
    np.testing.assert_allclose(outputs, np.maximum(sums, slope * sums), atol=3e-4)
    sums = operand(gradient, rounded) @ operand(weight, rounded)
    np.testing.assert_allclose(earlier, sums * np.where(inputs > 0, 1, slope), atol=3e-4)
    assert np.array_equal(outputs, forward(inputs, weight, bias, slope, rounded, 1))


@settings(max_examples=150)
@given(**LAYERS, fused=st.booleans())
def test_an_update_of_any_shape_follows_adams_formula(
    n_samples, n_inputs, n_outputs, rounded, n_threads, fused
):
    inputs, outputs, *state = guarded(
        (n_samples, n_inputs), (n_samples, n_outputs), *[(n_outputs, n_inputs)] * 3
    )
    np.abs(state[2], out=state[2])
    weight, mean, square = (array.astype(np.float64) for array in state)
    gradient = operand(outputs, rounded).T @ operand(inputs, rounded)
    addresses = tuple(array.ctypes.data for array in state)
    rates = tuple(np.float32([0.01, 1.5, 0.1, 0.01, 1e-3, 0.3, 0.2]))

    with torch_threads(n_threads):
        if fused:
            norm = update_from_product(addresses, inputs, outputs, rates, rounded, n_threads)
        else:
            norm = update_from_gradient(addresses, gradient.astype(np.float32).ravel(), rates)

    gradient += 0.3 * np.sign(weight) + 0.2 * weight
    mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
    weight -= 0.01 * mean / (1.5 * np.sqrt(square) + 1e-3)
    np.testing.assert_allclose(state, [weight, mean, square], rtol=1e-5, atol=1e-5)
    assert norm == pytest.approx(np.abs(weight).sum(), rel=1e-5)
    assert all(np.isnan(array.base).sum() == 2 * MARGIN for array in state)


@pytest.mark.slow
@pytest.mark.parametrize("features", ["", "+avx,+avx2,+fma", "+avx,+avx2,+fma,+avx512f"])
def test_so_do_the_kernels_for_other_processors(features, tmp_path):
    if features and not set(features.split(",")) <= set(FEATURES):
        pytest.skip("this processor cannot run them")
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", __file__, "-m", "not slow"]
    done = subprocess.run(command, env=os.environ | target, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def run_a_kernel(**environment):
    code = (
        "import numpy as np; from semae.training.cpu.kernels.layers import forward; "
        "ones = np.ones((3, 3), np.float32); print(forward(ones, ones, ones[0], 1.0, False, 1)[0, 0])"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.stdout == "4.0\n", done.stderr


@pytest.mark.slow
def test_unlike_nodes_of_a_cluster_never_write_the_same_cache_file(tmp_path):
    run_a_kernel(NUMBA_CACHE_DIR=str(tmp_path / "first"))
    run_a_kernel(NUMBA_CACHE_DIR=str(tmp_path / "second"), NUMBA_CPU_NAME="generic")
    first, second = ({path.name for path in folder.rglob("*.nb?")} for folder in tmp_path.iterdir())
    assert first and second and first.isdisjoint(second)


@pytest.mark.slow
def test_kernels_run_where_no_cache_can_be_written():
    run_a_kernel(
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator", NUMBA_CACHE_DIR=f"{os.devnull}/cache"
    )
