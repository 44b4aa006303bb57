"""The short-time Fourier transform, and its inverse."""

from __future__ import annotations

import operator

from gradpy._tensor import Tensor
from gradpy._tensor.tensor import standalone
from gradpy.core.errors import warn
from gradpy.core.shapes import ceil_div
from gradpy.ops.checks import refuse
from gradpy.ops.complex import view_as_real
from gradpy.ops.declare import op
from gradpy.ops.precision import widened
from gradpy.primitives.fourier import Transform, from_half, transformed
from gradpy.primitives.pad import padded


def _framing(
    name: str, n_fft: int, hop_length: int | None, win_length: int | None, window: Tensor | None
) -> tuple[int, int]:
    """The lengths of a hop and of the window."""
    hop = operator.index(n_fft // 4 if hop_length is None else hop_length)
    width = operator.index(n_fft if win_length is None else win_length)
    if hop <= 0 or not 0 < width <= operator.index(n_fft):
        raise RuntimeError(
            f"{name}: expected hop_length > 0 and 0 < win_length <= n_fft, got hop_length={hop}, "
            f"win_length={width} and n_fft={n_fft}"
        )
    if window is not None and window.shape != (width,):
        raise RuntimeError(f"{name}: expected a window of shape [{width}], as win_length is, got {list(window.shape)}")
    return hop, width


def _centred(window: Tensor, n_fft: int) -> Tensor:
    gap = n_fft - len(window)
    return padded(widened(window), [(gap // 2, gap - gap // 2)]) if gap else widened(window)


def _extended(signal: Tensor, amount: int, mode: str) -> Tensor:
    length = signal.shape[-1]
    most = {"constant": amount, "replicate": amount if length else -1, "reflect": length - 1, "circular": length}
    if mode not in most:
        raise NotImplementedError(f"stft: pad_mode must be one of {', '.join(most)}, got {mode!r}")
    if amount > most[mode]:
        raise RuntimeError(f"stft: a signal of length {length} is too short for {mode} padding of {amount}")
    return padded(signal, [(amount, amount)], mode)


@op
def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """Return the spectra of a signal's frames as (frequencies, frames), or a batch of those for a batch of signals.

    A frame of `n_fft` samples starts every `hop_length`, and is multiplied by `window`. With `center`, the signal is
    padded so that the frames are centred on those samples. `onesided` leaves out the negative frequencies, and is the
    default for a real signal. Without `return_complex`, the result is as from `view_as_real`.
    """
    n_fft = operator.index(n_fft)
    if input.ndim not in (1, 2) or not input.dtype._inexact:
        raise RuntimeError(
            f"stft: expected a 1D or 2D tensor of floats or complex numbers, got {input.dtype} {list(input.shape)}"
        )
    hop, width = _framing("stft", n_fft, hop_length, win_length, window)
    is_complex = input.is_complex() or (window is not None and window.is_complex())
    if return_complex is None and not is_complex:
        raise RuntimeError("stft requires the return_complex parameter be given for real inputs")
    if onesided and is_complex:
        raise RuntimeError("stft: cannot have onesided output if window or input is complex")
    if center and align_to_window is not None:
        raise RuntimeError("stft: align_to_window should only be set when center = false")
    signal = _extended(widened(input), n_fft // 2, pad_mode) if center else widened(input)
    if n_fft > signal.shape[-1]:
        raise RuntimeError(f"stft: expected n_fft <= {signal.shape[-1]}, the signal's length, but got n_fft={n_fft}")
    if align_to_window:
        signal = _extended(signal, (n_fft - width) // 2, pad_mode)
    frames = signal.unfold(-1, n_fft, hop)
    if window is not None or width < n_fft:
        frames = frames * _centred(signal.new_ones(width) if window is None else window, n_fft)
    kept = n_fft if is_complex or not (onesided is None or onesided) else n_fft // 2 + 1
    spectra = transformed(frames, input.ndim, Transform(n_fft, kept, False, n_fft**-0.5 if normalized else 1.0)).mT
    return standalone(spectra if return_complex is None or return_complex else view_as_real(spectra))


def _overlapped(frames: Tensor, hop: int) -> Tensor:
    """The sum of (..., frames, samples), where each frame starts `hop` samples after the one before."""
    count, size = frames.shape[-2:]
    pieces = ceil_div(size, hop)
    grid = (padded(frames, [(0, -size % hop)]) if size % hop else frames).unflatten(-1, (pieces, hop))
    # Piece j of frame i belongs at hop i + j. Reading padded rows as shorter ones shifts each by one more.
    rows = grid if count <= pieces else grid.transpose(-3, -2)
    hops, few = count + pieces - 1, rows.shape[-3]
    skewed = padded(rows, [(0, few), (0, 0)]).flatten(-3, -2)[..., : few * hops, :].unflatten(-2, (few, hops))
    return skewed.sum(-3).flatten(-2)[..., : size + hop * (count - 1)]


@op
def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """Undo `stft`, given the same arguments. The signal is cut, or padded with zeros, to `length` samples."""
    if not input.is_complex() or not input.size(-2) or input.ndim > 3 or not input.numel():
        raise RuntimeError(
            f"istft: expected a complex 2D or 3D tensor with elements, got {input.dtype} {list(input.shape)}"
        )
    hop, width = _framing("istft", n_fft, hop_length, win_length, window)
    if hop > width:
        raise RuntimeError(f"istft: expected hop_length <= win_length, got {hop} and {width}")
    onesided = input.shape[-2] != n_fft if onesided is None else onesided
    if input.shape[-2] != (bins := n_fft // 2 + 1 if onesided else n_fft):
        raise RuntimeError(f"istft: expected {bins} frequencies with onesided={onesided}, got {input.shape[-2]}")
    if onesided if return_complex else window is not None and window.is_complex():
        raise RuntimeError("istft: a complex window needs return_complex=True, and that needs onesided=False")
    if length is not None and operator.index(length) <= 0:
        raise RuntimeError(f"istft: length must be positive, got {length}")

    last, scale = input.ndim - 1, n_fft ** (-0.5 if normalized else -1.0)
    if return_complex:
        frames = transformed(input.mT, last, Transform(n_fft, n_fft, True, scale))
    else:
        frames = from_half(input.mT, last, n_fft, True, scale)
    window = _centred(input.new_ones(width, dtype=input.dtype.to_real()) if window is None else window, n_fft)
    start = n_fft // 2 if center else 0
    wanted = slice(start, -start or None) if length is None else slice(start, start + length)
    signal = _overlapped(frames * window, hop)[..., wanted]
    envelope = _overlapped(window.square().expand(frames.shape[-2:]), hop)[wanted]
    refuse(envelope.abs() < 1e-11, "istft: the windows leave a gap, as their overlap-add is zero at some sample")
    signal = signal / envelope
    if length is None or length == signal.shape[-1]:
        return signal
    warn("istft: the signal is shorter than length, so its end is padded with zeros")
    return padded(signal, [(0, length - signal.shape[-1])])
