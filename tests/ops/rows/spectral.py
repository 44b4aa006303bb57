"""The rows for `ops/spectral`, `ops/windows` and `fft`. Few lengths occur, as each has kernels of its own."""

from op_table import call, complexes, constant, floats, ints, positive, row

X, Z = floats(3, 4), complexes(3, 4)


def transforms(names, x, *samples, errors=()):
    for name in names.split():
        function = lambda lib, *args, name=name, **kwargs: getattr(lib.fft, name)(*args, **kwargs).contiguous()  # noqa: E731
        row(f"fft.{name}", call(x), *samples, errors=errors, function=function)


for names, x in ("fft ifft irfft hfft", Z), ("rfft ihfft", X):
    wrong = [call(x, 0), call(x, -1), call(x, dim=2), call(x, norm="none"), call(x[0, 0, ...]), call(x, 1.5)]
    transforms(names, x, call(x, 3, -1, "ortho"), call(X, 4, 0, "forward"), errors=wrong + [call(Z)] * (x is X))
    wrong = [call(x, (3, 0)), call(x, dim=(1, -1)), call(x, (3,), (0, 1)), call(x, (2, 2, 2))]
    transforms(names.replace("fft", "fft2"), x, errors=[*wrong, call(x[0])])
    transforms(names.replace("fft", "fftn"), x, call(x, (-1, 4), (1, 0), "ortho"), call(x, (3,)), errors=wrong)
transforms("fftshift ifftshift", X, call(X, 0), errors=[call(X, 2)])
transforms("fftfreq rfftfreq", 5, call(4, 0.1), errors=[call(-5)])

SIGNAL, WINDOW = floats(2, 11), positive(3)
row(
    "stft",
    call(SIGNAL, 4, 2, 3, WINDOW, return_complex=True),
    call(complexes(11), 4, 3, center=False, normalized=True),
    edges=[
        call(SIGNAL, 4, 2, 2, pad_mode="constant", onesided=False, return_complex=False),
        call(SIGNAL, 4, 3, 2, center=False, return_complex=True, align_to_window=True),
    ],
    errors=[
        call(SIGNAL, 4),
        call(SIGNAL, 4, 0, return_complex=True),
        call(SIGNAL, 4, window=WINDOW, return_complex=True),
        call(SIGNAL, 12, center=False, return_complex=True),
        call(SIGNAL, 22, return_complex=True),
        call(ints(11), 4, return_complex=True),
        call(complexes(11), 4, onesided=True),
    ],
)
row(
    "istft",
    call(complexes(2, 3, 5), 4, 2, 3, WINDOW),
    call(complexes(4, 2), 4, 1, center=False, normalized=True, return_complex=True),
    edges=[call(complexes(4, 5), 4, 3, length=length) for length in (9, 20)],
    errors=[
        call(X, 4),
        call(Z, 8),
        call(Z, 4, 5),
        call(Z, 4, return_complex=True),
        call(Z, 4, 2, window=constant([0, 1, 0, 0])),
    ],
)

LENGTHS = [call(6, False), call(0), call(1), call(1, False)]
row("bartlett_window blackman_window hann_window", call(5), edges=LENGTHS, errors=[call(-1)])
row("hamming_window", call(5), call(4, True, 0.3, 0.6), edges=LENGTHS, errors=[call(-1)])
row("kaiser_window", call(5), call(4, True, 3.0), edges=LENGTHS, errors=[call(-1)])
