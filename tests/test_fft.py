"""The Fourier kernel at each kind of length, and what the table of ops does not reach."""

import numpy as np
import pytest
import torch

import gradpy
from gradpy.testing import assert_close


def noise(*shape):
    return np.random.default_rng(0).standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def assert_accurate(got, want):
    """Within a few roundings of a typical term, which a transform with sloppy roots of unity is not."""
    assert got.shape == want.shape
    assert np.linalg.norm(got.numpy() - want) < 3e-7 * np.linalg.norm(want)


@pytest.mark.parametrize("length", [1, 2, 7 * 11 * 13, 400, 2**20, 17, 65_537])
def test_any_length_is_accurate(length):
    values = noise(2, length)
    assert_accurate(gradpy.fft.fft(gradpy.tensor(values)), np.fft.fft(values.astype(complex)))


@pytest.mark.parametrize("length", [19, 20])
def test_real_signals_along_an_inner_dimension(length):
    values = noise(3, 17, 5).real
    spectrum = gradpy.fft.rfft(gradpy.tensor(values), length, 1)
    assert_accurate(spectrum, np.fft.rfft(values.astype(float), length, 1))
    assert_close(gradpy.fft.irfft(spectrum, length, 1)[:, :17].numpy(), values)


def test_a_prime_length_has_second_derivatives():
    def derivatives(lib):
        x = lib.tensor(noise(2, 17).real, requires_grad=True)
        loss = lib.fft.irfft(lib.fft.rfft(x, norm="ortho").square(), 17).square().sum()
        (slope,) = lib.autograd.grad(loss, x, create_graph=True)
        return [each.detach().numpy() for each in (slope, *lib.autograd.grad(slope.square().sum(), x))]

    assert_close(derivatives(gradpy), derivatives(torch), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("length", "most"), [(4096, 3), (400, 2), (4099, 11)])
def test_launches_grow_with_the_logarithm_of_the_length(gpu, length, most):
    z = gradpy.tensor(noise(length))
    before = gpu.stream.launches
    gradpy.fft.fft(z)
    assert gpu.stream.launches - before <= most


def test_a_large_batch_on_the_smallest_gpu(smallest):
    values = noise(100, 400).real
    assert_accurate(gradpy.fft.rfft(gradpy.tensor(values)), np.fft.rfft(values.astype(float)))


def test_tensors_larger_than_a_binding(limited):
    values = noise(5, 256)
    with limited(binding_bytes=4096, groups=1, texture_bytes=0):
        assert_accurate(gradpy.fft.ifft(gradpy.tensor(values)), np.fft.ifft(values.astype(complex)))


def test_dtypes_and_empty_signals(device):
    for dtype in gradpy.int64, gradpy.bool, gradpy.float16:
        assert_close(gradpy.fft.rfft(gradpy.ones(4, dtype=dtype)), gradpy.tensor([4 + 0j, 0, 0]))
    assert gradpy.fft.fft(gradpy.ones(0, 4)).shape == (0, 4)
    assert_close(gradpy.fft.irfft(gradpy.ones(2, 0), 3), gradpy.zeros(2, 3))


def test_float64_keeps_its_precision(on_cpu):
    values = noise(97).astype(complex)
    assert_close(gradpy.fft.ifft(gradpy.fft.fft(gradpy.tensor(values))).numpy(), values, rtol=1e-14, atol=1e-14)


def test_whispers_spectrogram_and_the_way_back(device):
    def run(lib):
        audio, window = lib.tensor(noise(2, 3200).real), lib.hann_window(400)
        spectra = lib.stft(audio, 400, 160, window=window, return_complex=True)
        assert_close(lib.istft(spectra, 400, 160, window=window).numpy(), audio.numpy())
        return (spectra[..., :-1].abs() ** 2).numpy()

    assert_close(run(gradpy), run(torch), rtol=1e-4, atol=1e-4)


OPTIONS = {
    "exponential": {"tau": 3.0},
    "gaussian": {"std": 2.0},
    "general_cosine": {"a": [0.4, 0.3, 0.2]},
    "general_hamming": {"alpha": 0.7},
    "kaiser": {"beta": 5.0},
}


@pytest.mark.parametrize("name", gradpy.signal.windows.__all__)
def test_windows_are_pytorchs(name, on_cpu):
    ours, theirs = (getattr(lib.signal.windows, name) for lib in (gradpy, torch))
    for length in 0, 1, 2, 9:
        for options in OPTIONS.get(name, {}), OPTIONS.get(name, {}) | {"sym": False}:
            assert_close(ours(length, **options).numpy(), theirs(length, **options).numpy())
    with pytest.raises(ValueError, match="non-negative"):
        ours(-1, **OPTIONS.get(name, {}))
