"""Few bindings, no 64-bit integers, and inexact division. `tests/ops` runs the whole table of ops that way too."""

import itertools

import numpy as np
import pytest
import smallest_gpu
import torch

import gradpy
import gradpy.nn.functional as F
from gradpy.backends.gpu.runtime import adapters
from gradpy.backends.gpu.runtime.runtime import limits_of
from gradpy.formula.expr import Op
from gradpy.formula.formula import Formula
from gradpy.primitives.pointwise import apply

pytestmark = pytest.mark.usefixtures("smallest")
rng = np.random.default_rng(0)


@pytest.fixture
def assert_unaffected(limited):
    """A program gives the same bits as it does with all the adapter's bindings."""

    def results(program):
        gradpy.manual_seed(0)
        return [each.tolist() for each in program()]

    def check(program):
        with limited(bindings=limits_of(adapters.at(0)).bindings):
            want = results(program)
        with limited(bindings=6):
            assert results(program) == want

    return check


def trained(model, optimizer, x):
    for _ in range(2):
        optimizer.zero_grad()
        result = model(x)
        (result[0] if isinstance(result, tuple) else result).square().sum().backward()
        optimizer.step()
    return model.parameters()


@pytest.mark.parametrize("name", ["LSTM", "GRU", "LSTMCell", "GRUCell"])
def test_recurrent_layers(assert_unaffected, name):
    def program():
        model = getattr(gradpy.nn, name)(3, 5)
        return trained(model, gradpy.optim.SGD(model.parameters(), 0.1), gradpy.randn(4, 3))

    assert_unaffected(program)


@pytest.mark.parametrize(
    ("name", "options"), [("Adam", {"amsgrad": True}), ("RMSprop", {"centered": True, "momentum": 0.9})]
)
def test_optimizers_with_much_state(assert_unaffected, name, options):
    def program():
        model = gradpy.nn.Linear(3, 5)
        return trained(model, getattr(gradpy.optim, name)(model.parameters(), **options), gradpy.randn(4, 3))

    assert_unaffected(program)


def test_many_indices_and_their_gradient(assert_unaffected):
    def program():
        x = gradpy.randn([2] * 9, requires_grad=True)
        picked = x[tuple(gradpy.randint(2, (30,)) for _ in range(9))]
        picked.backward(gradpy.randn(30))
        return picked, x.grad

    assert_unaffected(program)


@pytest.mark.parametrize("binding_bytes", [2**12, 2**27])
def test_a_formula_of_many_arrays_of_mixed_types(limited, binding_bytes):
    types = [gradpy.float32, gradpy.uint8, gradpy.float16, gradpy.int64] * 5
    total = Formula("total", lambda *terms: sum(terms[1:], terms[0]), len(types))
    terms = [gradpy.randint(9, (3, 700), dtype=each)[:, 3::2] for each in types]
    with limited(binding_bytes=binding_bytes):
        assert apply(total, *terms).tolist() == sum(each.numpy().astype(float) for each in terms).tolist()


def test_attention_stays_fused(gpu, assert_unaffected):
    q, k, v = (gradpy.randn(2, 5, 8, requires_grad=True) for _ in range(3))
    assert gpu.can_attend(q._array.layout, k._array.layout, v._array.layout, None)

    def program():
        x = [gradpy.randn(2, 5, 8, requires_grad=True) for _ in range(3)]
        return gradpy.autograd.grad(F.scaled_dot_product_attention(*x, gradpy.randn(5, 5)), x, gradpy.randn(2, 5, 8))

    assert_unaffected(program)


def test_attention_too_large_for_the_bindings_is_composed(limited):
    x = gradpy.randn(2, 16, 64, requires_grad=True)
    with limited(binding_bytes=2**13):
        result = F.scaled_dot_product_attention(x, x * 2, x * 3, gradpy.randn(16, 16), 0.1)
        assert gradpy.autograd.grad(result, x, x.detach())[0].isfinite().all()


def test_uint64_sorts_as_unsigned():
    assert gradpy.tensor(np.array([2**63 + 5, 1, 2**64 - 1, 7], np.uint64)).argsort().tolist() == [1, 3, 0, 2]


EDGES = [0, 1, 2, 3, 41, 63, 64, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**32 + 1, 2**53 + 1, 2**63 - 1]
LONGS = np.concatenate([EDGES, np.negative(EDGES[1:]), rng.integers(-(2**63), 2**63, 40) >> rng.integers(0, 63, 40)])


@pytest.mark.parametrize(
    "name",
    "add sub mul floor_divide remainder fmod maximum minimum lt le eq ne bitwise_xor bitwise_left_shift "  # noqa: SIM905
    "bitwise_right_shift logical_and pow".split(),
)
def test_int64_arithmetic_is_exact(name):
    right = LONGS[LONGS >= 0] if name == "pow" else LONGS[LONGS != 0]
    got, want = (getattr(t, name)(t.tensor(LONGS)[:, None], t.tensor(right)) for t in (gradpy, torch))
    assert got.tolist() == want.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "x.sum()", "x.prod()", "x.cumsum(0)", "x[x != 0].cumprod(0)", "x.max()", "x.argmin()", "x.sort().values", "-x",
        "x.abs()", "x.sign()", "x.float()", "(x >> 1).float().long()", "x.int()", "x.bool()", "x + 2**40", "x @ x",
        "x[:, None] @ x[None]", "x.index_add(0, x % 7, x)", "x.view(t.uint64).float()", "x.to(t.uint32).long()",
        "t.arange(2**40, 2**40 + 9)", "t.max_pool2d(x[None, None, None], (1, 3))", "x.div(7, rounding_mode='trunc')",
    ],
)  # fmt: skip
def test_int64_ops_are_exact(text):
    got, want = (eval(text, {"x": t.tensor(LONGS), "t": t}).tolist() for t in (gradpy, torch))
    assert got == want


def test_a_sum_of_bytes_passes_32_bits():
    assert gradpy.full((2**24 + 2**20,), 255, dtype=gradpy.uint8).sum().item() == 255 * (2**24 + 2**20)


@pytest.mark.parametrize("high", [10**9, 2**31, 2**62])
def test_random_integers_are_uniform(high):
    counts = (gradpy.randint(high, (2**16,)) // (high // 4)).bincount()
    assert len(counts) == 4 and (counts - 2**14).abs().max() < 500


def test_an_index_past_32_bits_is_reported_whole():
    with pytest.raises(IndexError, match=str(2**32 + 1)):
        gradpy.ones(3)[gradpy.tensor([2**32 + 1])].tolist()


def test_the_emulated_division_and_root_are_inexact():
    n = gradpy.arange(1.0, 1001.0)
    quotient, root = Op("raw quotient", "{0} / {1}", np.divide), Op("raw root", "sqrt({0})", np.sqrt)
    assert (apply(Formula("raw", quotient, 2), n, n.clone()) != 1).sum() > 50
    assert (apply(Formula("raw", root, 1), n * n) != n).sum() > 50
    assert "* select(1, 1 / f(b[0]).x" in smallest_gpu.inexact("a / f(b[0]).x + c;")


def any_floats(count):
    values = rng.integers(0, 2**32, count, np.uint32).view(np.float32)
    return np.where(np.abs(values) < 2.0**-126, 1, values)  # a GPU may flush those


def assert_same_bits(got, want):
    normal = ~(np.abs(want) < 2.0**-126) | (want == 0)
    np.testing.assert_array_equal(got.numpy()[normal], want[normal], strict=True)


@np.errstate(all="ignore")
def test_quotients_and_roots_are_correctly_rounded():
    special = np.array([0, -0.0, 1, -3, 3e38, 2e-38, np.inf, -np.inf, np.nan], np.float32)
    pairs = np.array(list(itertools.product(special, special))).T
    a, b = (np.concatenate([edges, any_floats(200_000)]) for edges in pairs)
    assert_same_bits(gradpy.tensor(a) / gradpy.tensor(b), a / b)
    assert_same_bits(gradpy.tensor(a).sqrt(), np.sqrt(a))
    assert_same_bits(gradpy.tensor(a).rsqrt(), 1 / np.sqrt(a))


@pytest.mark.parametrize(
    "text",
    [
        "(t.arange(1681) / 41).long()", "(n * 41).div(41, rounding_mode='trunc')", "n * n // n", "n * n % n",
        "t.histc(t.arange(1681.0), 41, 0, 1681)", "t.ones(3, 41).mean(1)", "(n * n).sqrt()", "(n * n).rsqrt() * n > 2",
        "t.hypot(3 * n, 4 * n)", "F.avg_pool1d(t.ones(1, 82), 41)", "F.layer_norm(t.full((41,), 7.0), (41,))",
        "F.nll_loss(t.ones(41, 1), t.zeros(41).long())", "t.full((41,), 7.0).var()", "t.linspace(0, 41 * 47, 42)",
        "F.adaptive_avg_pool2d(t.ones(1, 41, 47), 1)", "F.normalize(n[:, None])", "(n * 9).tanh() > 1",
    ],
)  # fmt: skip
def test_results_that_are_whole_come_out_whole(text):
    got, want = (eval(text, {"n": t.arange(1.0, 1001.0), "t": t, "F": t.nn.functional}) for t in (gradpy, torch))
    assert got.tolist() == want.tolist()
