"""Complex numbers: their functions far from the usual values, their parts as views, and their way to the host."""

import itertools
import warnings

import numpy as np
import pytest
import torch
from op_table import complexes, floats

import gradpy
from gradpy.testing import assert_close

FUNCTIONS = "sqrt exp expm1 log log1p log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh reciprocal sgn"
# Both sides of each branch cut, and where naive formulas cancel or overflow.
PARTS = [sign * size for size in (0.0, 1e-6, 0.4, 0.9999, 1.5, 30) for sign in (1, -1)]
GRID = np.array([complex(x, y) for x, y in itertools.product(PARTS, PARTS) if x or y], np.complex64)


@pytest.mark.parametrize("name", FUNCTIONS.split())
def test_functions_are_accurate_and_take_the_right_branch(name, device):
    want = getattr(torch, name)(torch.tensor(GRID, dtype=torch.complex128)).numpy()
    np.testing.assert_allclose(getattr(gradpy, name)(gradpy.tensor(GRID)).numpy(), want, rtol=2e-6)


def test_nothing_overflows_on_the_way(device):
    z = gradpy.tensor([3e30 + 4e30j, 3e-30 + 4e-30j])
    np.testing.assert_allclose(z.abs().numpy(), [5e30, 5e-30], rtol=1e-6)
    np.testing.assert_allclose((z / z.conj()).numpy(), [-0.28 + 0.96j] * 2, rtol=1e-6)
    assert gradpy.complex(gradpy.tensor(1.0), gradpy.tensor(np.inf)).item() == complex(1, np.inf)


def test_special_values_in_either_part(device):
    values = [0, 1j, complex(0, np.nan), complex(np.nan, 0), complex(1, np.inf), complex(np.nan, np.inf)]

    def run(lib):
        z = lib.tensor(values)
        return [each.tolist() for each in (z.isnan(), z.isinf(), z.isfinite(), z.bool(), z == z, z.nan_to_num())]

    assert run(gradpy) == run(torch)


def gradients(lib, program):
    """Of the first and the second order."""
    z, x = (lib.tensor(each, requires_grad=True) for each in (complexes(2, 3), floats(2, 3, seed=1)))
    result = program(lib, z, x)
    first = lib.autograd.grad(
        (result * lib.tensor(complexes(2, 3, seed=2))).real.square().sum(), (z, x), create_graph=True
    )
    second = lib.autograd.grad(sum(each.abs().square().sum() for each in first), (z, x))
    return [each.numpy(force=True) for each in (result, *first, *second)]


def assigned_parts(lib, z, x):
    z = z * 1
    before = z.real[0]
    z.real = x
    z.imag[1].mul_(x[0])
    return z * before


def written_through_pairs(lib, z, x):
    pairs = lib.stack([x, x * x], -1)
    lib.view_as_complex(pairs)[1:].mul_(z[0].clone())
    return pairs.sum(-1) * z


PROGRAMS = {
    "assigned parts": assigned_parts,
    "written through pairs": written_through_pairs,
    "mixed with reals": lambda lib, z, x: (x - 2j) / z + x * z.abs() + z.angle() + x.to(z.dtype) ** z,
    "polar": lambda lib, z, x: lib.polar(x.exp(), z.imag) + (1 + 1j) ** x * z.sgn(),
    "products": lambda lib, z, x: z @ z.mH @ (z * x) + lib.vdot(z[0], z[1]) + lib.einsum("ij,ij->j", z, z.conj()),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_gradients_follow_pytorchs_convention(name, device):
    for got, want in zip(gradients(gradpy, PROGRAMS[name]), gradients(torch, PROGRAMS[name])):
        assert_close(got, want, rtol=1e-4, atol=1e-5 * np.abs(want).max())


def test_backward_needs_a_real_loss():
    z = gradpy.tensor(1j, requires_grad=True)
    with pytest.raises(RuntimeError, match="real scalar"):
        (z * z).backward()
    with pytest.raises(RuntimeError, match="both or neither"):
        (z * z).backward(gradpy.tensor(1.0))


def test_large_tensors_on_the_smallest_gpu(smallest):
    def run(lib):
        z, index = lib.tensor(complexes(40_001)), lib.arange(40_001) % 7
        square = z[:10_000].view(100, 100)
        return [z.sum(), z.cumsum(0), z.new_zeros(7).index_add(0, index, z), square.T @ square, z * index + 1j]

    for got, want in zip(run(gradpy), run(torch)):
        assert_close(got.numpy(), want.numpy(), rtol=1e-5, atol=1e-5 * want.abs().max().item())


@pytest.mark.parametrize("name", ["SGD", "Adam", "RMSprop"])
def test_optimizers_take_each_part_as_an_element(name):
    def train(lib):
        z = lib.nn.Parameter(lib.tensor(complexes(5)))
        optimizer = getattr(lib.optim, name)([z], lr=0.1, weight_decay=0.1)
        for _ in range(3):
            optimizer.zero_grad()
            (z - 1j).abs().square().sum().backward()
            optimizer.step()
        return z.detach().numpy()

    assert_close(train(gradpy), train(torch))


def test_a_compiled_function_replays(device):
    def step(x, z):
        z.mul_(1j)
        spectrum = gradpy.fft.fft(x) * gradpy.full((4,), 2 + 1j).imag
        return (spectrum.real * z.imag + spectrum.abs()).sum(), gradpy.view_as_complex(x.view(2, 2)) @ z[:2]

    compiled, signals = gradpy.compile(step), gradpy.tensor(floats(3, 4))
    ours, theirs = (gradpy.tensor(complexes(3, 4)) for _ in range(2))
    for i in range(3):
        assert_close(compiled(signals[i], ours[i]), step(signals[i], theirs[i]))
    assert compiled._plans[0].replays == 2, compiled.explain()


def test_the_host_gets_and_gives_complex_numbers(device):
    z = gradpy.tensor([[1, 2.5j], [np.complex64(3 - 1j), True]])
    assert z.dtype is gradpy.cfloat and z.tolist() == [[1, 2.5j], [3 - 1j, 1]]
    assert (z[0, 1].item(), complex(z[1, 0]), float(z[0, 0])) == (2.5j, 3 - 1j, 1)
    assert gradpy.from_numpy(z.numpy()).equal(z) and (z * np.complex64(2j))[0, 1] == -5
    with pytest.raises(RuntimeError, match="cannot be converted"):
        float(z[0, 1])
    with pytest.raises(TypeError, match="complex"):
        gradpy.tensor([1j], dtype=gradpy.float32)
    with pytest.warns(UserWarning, match="discards the imaginary part"):
        assert z.long().tolist() == [[1, 0], [3, 1]]
    with pytest.raises(NotImplementedError, match="complex32"):
        z.chalf()


@pytest.mark.parametrize(
    "write",
    [lambda x: x.fill_(1j), lambda x: x.add_(1j), lambda x: x.add(x, alpha=1j), lambda x: x.addcmul(x, x, value=1j)],
)
def test_a_real_tensor_never_silently_drops_an_imaginary_part(write):
    with pytest.raises(RuntimeError):
        write(gradpy.ones(2))


def test_complex128_lives_on_cpu():
    with warnings.catch_warnings(action="ignore"):
        z = gradpy.tensor([1 + 1j]).cdouble() / 3
        assert z.is_cpu and z.item() == (1 + 1j) / 3 and z.abs().dtype is gradpy.float64
        assert (gradpy.ones(1).double() * 1j).dtype is gradpy.cdouble and (z * gradpy.ones(1)).is_cpu
        assert gradpy.tensor([1j]).cdouble().cfloat().is_cuda


@pytest.mark.parametrize(
    "values", [1j, [1 + 2j, -3.5j], [[1e-7 + 1j], [complex(np.nan, -np.inf)]], complexes(40, 30), []]
)
def test_printing_is_pytorchs(values):
    ours, theirs = (repr(lib.tensor(values, dtype=lib.complex64)) for lib in (gradpy, torch))
    assert ours.replace("gradpy", "torch") == theirs


def test_random_numbers_have_two_independent_parts(device):
    normal = gradpy.randn(20_000, dtype=gradpy.cfloat)
    uniform = gradpy.rand_like(normal).uniform_(1, 3)
    moments = [normal.mean(), normal.var(), normal.square().mean(), uniform.mean(), uniform.var()]
    np.testing.assert_allclose([each.item() for each in moments], [0, 1, 0, 2 + 2j, 2 / 3], atol=0.04)


@pytest.mark.parametrize("fast", [False, True])
def test_gradcheck_notices_a_missing_conjugate(fast):
    class Square(gradpy.autograd.Function):
        @staticmethod
        def forward(ctx, z, right):
            ctx.save_for_backward(z)
            ctx.right = right
            return z * z

        @staticmethod
        def backward(ctx, grad):
            (z,) = ctx.saved_tensors
            return 2 * grad * (z.conj() if ctx.right else z), None

    z = gradpy.tensor(complexes(3), requires_grad=True)
    assert gradpy.autograd.gradcheck(Square.apply, (z, True), fast_mode=fast)
    assert gradpy.autograd.gradgradcheck(lambda z: Square.apply(z, True).abs(), z, fast_mode=fast)
    assert not gradpy.autograd.gradcheck(Square.apply, (z, False), fast_mode=fast, raise_exception=False)


def test_complex_formulas_are_fused(gpu):
    def turned(z):
        return ((z * 2j + 1).conj() / z).abs()

    compiled, z = gradpy.compile(turned), gradpy.tensor(complexes(5))
    compiled(-z), compiled(2 * z)
    before = gpu.stream.launches
    result = compiled(z)
    assert gpu.stream.launches - before == 1
    assert_close(result, turned(z))


def test_a_module_keeps_its_complex_parameters_complex():
    layer = gradpy.nn.Linear(3, 2, dtype=gradpy.cfloat).float()
    assert layer.weight.dtype is gradpy.cfloat and layer.weight.imag.any()
    assert gradpy.nn.Linear(3, 2).to(gradpy.cfloat)(gradpy.tensor(complexes(3))).dtype is gradpy.cfloat
