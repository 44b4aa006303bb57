"""`gradpy.special`: its accuracy against mpmath, and its edge cases and gradients against PyTorch."""

import math

import mpmath as mp
import numpy as np
import pytest
import torch

import gradpy
from gradpy import special

POSITIVE = np.concatenate([np.geomspace(1e-6, 80, 24), [1.5, 1.99, 2.01, 2.09, 2.11, 7.99, 8.01]])
REAL = np.concatenate([POSITIVE, -POSITIVE])
FAR = np.concatenate([POSITIVE, [1e3, 1e6]])
SHAPES = np.repeat([1e-5, 0.2, 0.3, 1, 4.5, 11.9, 12, 70, 3000], 9)
POINTS = (SHAPES + 1) * np.tile([1e-3, 0.28, 0.32, 0.9, 1, 1.1, 1.3, 2.3, 2.4], 9)
EXPONENTS = np.repeat([1.01, 2, 3, 7.5, 20], 5)


def quantile(p):
    guess = torch.special.ndtri(torch.tensor(float(p), dtype=torch.float64)).item()
    return mp.findroot(lambda x: mp.log(mp.ncdf(x) / p), guess)


# For each: the definition, the arguments, and what the error is measured against, if not the value itself.
EXACT = {
    "bessel_j0": (mp.j0, [FAR], lambda x: 1 / np.sqrt(1 + abs(x))),
    "bessel_j1": (mp.j1, [REAL], lambda x: abs(x) / (1 + abs(x)) ** 1.5),
    "bessel_y0": (lambda x: mp.bessely(0, x), [FAR], lambda x: 1 / np.sqrt(1 + x)),
    "bessel_y1": (lambda x: mp.bessely(1, x), [FAR], lambda x: 1 / np.sqrt(1 + x)),
    "i0": (lambda x: mp.besseli(0, x), [REAL], None),
    "i1": (lambda x: mp.besseli(1, x), [REAL], None),
    "i0e": (lambda x: mp.besseli(0, x) / mp.exp(x), [FAR], None),
    "i1e": (lambda x: mp.besseli(1, x) / mp.exp(x), [FAR], None),
    "modified_bessel_k0": (lambda x: mp.besselk(0, x), [POSITIVE], None),
    "scaled_modified_bessel_k1": (lambda x: mp.besselk(1, x) * mp.exp(x), [FAR], None),
    "airy_ai": (
        mp.airyai,
        [REAL[abs(REAL) < 9]],
        lambda x: np.where(x < 0, 1 + abs(x), 2 * np.exp(-(abs(x) ** 1.5) / 2)),
    ),
    "sinc": (mp.sincpi, [FAR], None),
    "erfcx": (lambda x: mp.erfc(x) * mp.exp(x * x), [np.append(FAR, [-0.3, -2])], None),
    "log_ndtr": (lambda x: mp.log(mp.ncdf(x)), [np.append(-FAR, [0.3, 2])], None),
    "ndtri": (quantile, [np.append(np.geomspace(1e-37, 0.4, 12), [0.09, 0.11, 0.8, 0.9999])], None),
    "zeta": (mp.zeta, [EXPONENTS, np.tile([0.1, 1, 2.5, 9, 40], 5)], None),
}
TOLERANCES = {"float32": 2e-6, "float64": 1e-14}
each_precision = pytest.mark.parametrize("dtype", TOLERANCES)


def exactly(function, *columns):
    with mp.workdps(40):
        return np.array([float(function(*map(mp.mpf, row))) for row in zip(*(each.tolist() for each in columns))])


@each_precision
@pytest.mark.parametrize("name", EXACT)
def test_accuracy(name, dtype):
    function, columns, scale = EXACT[name]
    columns = [each.astype(dtype) for each in columns]
    got, want = getattr(special, name)(*map(gradpy.tensor, columns)).numpy(), exactly(function, *columns)
    size = np.maximum(abs(want), scale(*columns)) if scale else abs(want)
    np.testing.assert_array_less(abs(got - want), TOLERANCES[dtype] * size + 1e-300)


@each_precision
@pytest.mark.parametrize("upper", [False, True])
def test_both_tails_of_the_gamma_distribution(upper, dtype):
    a, x = SHAPES.astype(dtype), POINTS.astype(dtype)
    want = exactly(lambda a, x: mp.gammainc(a, *((x, mp.inf) if upper else (0, x)), regularized=True), a, x)
    got = (special.gammaincc if upper else special.gammainc)(gradpy.tensor(a), gradpy.tensor(x)).numpy()
    # A tail is an exponential, so the rounding of its exponent counts.
    allowed = TOLERANCES[dtype] * want * (3 - np.log(want + 1e-300) / 4) + np.finfo(dtype).tiny
    np.testing.assert_array_less(abs(got - want), allowed)


@each_precision
def test_polygamma_on_both_sides_of_zero(dtype):
    x = np.array([1e-3, 0.5, 3, 1e4, -0.25, -3.7, -200.1], dtype)
    for n in 1, 2, 5:
        want = exactly(lambda x: mp.psi(n, x), x)  # noqa: B023
        np.testing.assert_allclose(special.polygamma(n, gradpy.tensor(x)).numpy(), want, TOLERANCES[dtype])


EDGES = [math.nan, 0.0, 1.0, -1.0, 0.5, -2.5, 3.0]
POLYNOMIALS = [name for name in special.__all__ if "polynomial" in name]
OF_TWO = ["gammainc", "gammaincc", "zeta", "xlog1py"]
OF_ONE = [*EXACT.keys() - OF_TWO, "modified_bessel_k1", "scaled_modified_bessel_k0", "spherical_bessel_j0", "ndtr"]
OF_ONE = [*sorted(OF_ONE), "entr"]


@pytest.mark.parametrize("name", [*OF_ONE, *OF_TWO, *POLYNOMIALS, "expit", "gammaln", "psi", "modified_bessel_i1"])
def test_edge_cases(name, on_cpu):
    def run(lib):
        x = lib.tensor(EDGES + [math.inf] * name.startswith(("gamma", "erfcx", "log_ndtr", "i0e", "scaled")))
        if name in POLYNOMIALS:
            return getattr(lib.special, name)(x[1:], lib.tensor([[-1], [0], [1], [2.5], [7]])).numpy()
        return getattr(lib.special, name)(*([x[1:, None], x[1:]] if name in OF_TWO else [x])).numpy()

    np.testing.assert_allclose(run(gradpy), run(torch), 2e-5, 1e-5, strict=True)


def test_polynomials_on_the_gpu():
    assert special.chebyshev_polynomial_t(gradpy.tensor([3.0, -2.0]), gradpy.tensor([2, 3])).tolist() == [17, -26]
    with pytest.raises(RuntimeError, match="degree must be at most"):
        special.legendre_polynomial_p(gradpy.ones(1), 10**9)


@pytest.mark.parametrize("name", [*OF_ONE, *OF_TWO, "laguerre_polynomial_l"])
def test_first_and_second_derivatives(name, on_cpu):
    def function(x):
        given = [x.new_tensor(3), x] if name in OF_TWO else [x, 3] if name in POLYNOMIALS else [x]
        return getattr(special, name)(*given)

    values = [0.02, 0.6] if name == "ndtri" else [0.3, 2.5, 9.0]
    values += [-3.0, 0.0] if name in ("bessel_j1", "i1", "airy_ai", "sinc", "log_ndtr") else []
    x = gradpy.tensor(values, dtype=gradpy.float64, requires_grad=True)
    assert gradpy.autograd.gradcheck(function, x) and gradpy.autograd.gradgradcheck(function, x)


@pytest.mark.parametrize("name", ["entr", "ndtr", "ndtri", "log_ndtr", "i0e"])
def test_gradients_on_the_gpu(name):
    def run(lib):
        x = lib.tensor([0.1, 0.5, 0.8], requires_grad=True)
        getattr(lib.special, name)(x).backward(lib.tensor([0.3, -1.2, 2.0]))
        return x.grad.numpy()

    np.testing.assert_allclose(run(gradpy), run(torch), rtol=1e-4)


@pytest.mark.parametrize("function", [special.gammainc, special.zeta])
def test_a_missing_derivative_raises(function, on_cpu):
    result = function(gradpy.tensor(2.0, requires_grad=True), gradpy.tensor(3.0))
    with pytest.raises(NotImplementedError, match="first argument"):
        result.backward()


def test_narrow_floats_round_once(on_cpu):
    x = gradpy.tensor([0.5, 3, 30], dtype=gradpy.bfloat16)
    for function in special.i1e, lambda x: special.hermite_polynomial_he(x, 4):
        assert function(x).equal(function(x.float()).bfloat16())


@pytest.mark.parametrize(("name", "end"), [("erf", 6), ("erfinv", 1)])
def test_the_tables_on_cpu_are_right_to_the_last_bit_but_one(name, end):
    near_one = 1 - np.arange(50) * 2.0**-24
    points = [np.linspace(-end, end, 20_001), np.geomspace(1e-37, 1, 200), near_one, [-0.0, np.inf, -np.inf, np.nan]]
    x = np.concatenate(points).astype(np.float32)
    want = getattr(torch, name)(torch.from_numpy(x).double()).float()
    np.testing.assert_allclose(getattr(gradpy, name)(gradpy.from_numpy(x)).numpy(), want, rtol=1.2e-7)
