"""Fourier transforms and complex products at the sizes of real models. Complex numbers come and go as real pairs."""

from collections.abc import Callable
from typing import Any

from kernels import Kernel


def on_pairs(function: Callable[..., Any]) -> Callable[..., Callable[[], Any]]:
    def make(lib: Any, *pairs: Any) -> Callable[[], Any]:
        tensors = [lib.view_as_complex(each) for each in pairs]
        return lambda: lib.view_as_real(function(lib, *tensors))

    return make


def filtered(lib: Any, x: Any, taps: Any) -> Callable[[], Any]:
    """A long convolution, as state space models do it."""
    size = 2 * x.shape[-1]
    return lambda: lib.fft.irfft(lib.fft.rfft(x, size) * lib.fft.rfft(taps, size), size)


def spectrogram(lib: Any, audio: Any) -> Callable[[], Any]:
    """The first step of Whisper's features."""
    window = lib.hann_window(400, device=audio.device)
    return lambda: lib.stft(audio, 400, 160, window=window, return_complex=True).abs() ** 2


def resynthesis(lib: Any, spectra: Any) -> Callable[[], Any]:
    window = lib.hann_window(1024, device=spectra.device)
    return lambda: lib.istft(lib.view_as_complex(spectra), 1024, 256, window=window)


def table(hardware: bool) -> dict[str, Kernel]:
    """A hardware GPU gets larger problems, which can fill it."""
    grow = 16 if hardware else 1
    transform = on_pairs(lambda lib, z: lib.fft.fft(z))
    return {
        "fft of 4,096 points": Kernel(transform, [(256 * grow, 4096, 2)]),
        "fft of one long row": Kernel(transform, [(2**20 * grow, 2)]),
        "fft of a prime length": Kernel(transform, [(64 * grow, 4099, 2)]),
        "fft2 of images": Kernel(on_pairs(lambda lib, z: lib.fft.fft2(z)), [(16 * grow, 256, 256, 2)]),
        "convolution by rfft": Kernel(filtered, [(4 * grow, 64, 2048), (64, 2048)]),
        "stft of 30 s of speech": Kernel(spectrogram, [(grow, 480_000)]),
        "istft": Kernel(resynthesis, [(2 * grow, 513, 500, 2)]),
        "complex matmul 256³": Kernel(on_pairs(lambda lib, a, b: a @ b), [(grow, 256, 256, 2)] * 2),
    }
