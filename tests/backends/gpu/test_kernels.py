"""Every kernel, planned for other adapters and for tiny limits, against the cpu backend."""

import numpy as np
import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy.backends.registry import gpu_backend
from gradpy.formula.formula import Formula
from gradpy.primitives.update import update_each

# What each adapter below lacks sends a small input down a path that otherwise needs a huge one.
ADAPTERS = {
    "this adapter": {},
    "hardware": {"software": False, "texture_bytes": 0},
    "software without subgroups": {"software": True, "subgroup": 1},
    "hardware with 3 bindings and no int64": {"software": False, "int64": False, "texture_bytes": 0, "bindings": 3},
    "textures for everything": {"software": True, "texture_bytes": 2**20, "texture_work": 0, "cores": 0},
    "small bindings": {"binding_bytes": 4096 if gpu_backend().limits.bindings > 16 else 16384, "texture_bytes": 0},
    "short dispatches and loops": {"groups": 2, "loop": 16, "submit_work": 2**14},
    "no room for immediates": {"immediate_bytes": 16},
}


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def integers(high, *shape, dtype=np.int64):
    return np.random.default_rng(shape).integers(0, high, shape).astype(dtype)


def assigned(x, index, values):
    x = x.clone()
    x[index] = values
    return x


def strided_bytes(x):
    x = x.clone()
    x[1::2, 1:] += 7
    return x


PROGRAMS = {
    "pointwise": (lambda a, b: (a * b).tanh(), floats(40, 64), floats(64)),
    "transposed pointwise": (lambda a, b: a.t()[1:] - b, floats(37, 61), floats(60, 37)),
    "rank 6": (lambda a, b: a.permute(5, 3, 1, 0, 2, 4) * b, floats(3, 3, 3, 3, 3, 3), floats(3, 1, 3, 1, 3, 3)),
    "bytes": (strided_bytes, integers(256, 99, 67, dtype=np.uint8)),
    "int64": (lambda a: (a * 1000 - 70000) // 7 % 13, integers(200, 1100)),
    "negative int32 with int64": (
        lambda a, b: (a - 9) // (b + 1) + (a - 9) % 4**b,
        integers(9, 24, dtype=np.int32),
        integers(3, 24),
    ),
    "negative int32 index": (lambda a, i: a[1:][i - 5], floats(7), integers(9, 6, dtype=np.int32)),
    "byte matmul": (gradpy.matmul, integers(9, 64, 64, dtype=np.uint8), integers(9, 64, 16, dtype=np.uint8)),
    "bytes at one index": (
        assigned,
        integers(1, 4, dtype=np.uint8),
        integers(1, 99),
        integers(256, 99, dtype=np.uint8),
    ),
    "comparison": (lambda a: (a > 0) | (a < -1), floats(5000)),
    "sum": (lambda a: a.sum(), floats(3001)),
    "column means": (lambda a: a.mean(0), floats(70, 32)),
    "outer sums": (lambda a: a.sum((0, 2)), floats(9, 5, 48)),
    "max": (lambda a: a.max(1).values, floats(3, 700)),
    "argmax with ties": (lambda a: a.argmax(), integers(5, 1300)),
    "cumsum": (lambda a: a.cumsum(1), floats(2, 300, 3)),
    "sort": (lambda a: a.sort(descending=True).indices, integers(50, 3, 401, dtype=np.int32)),
    "rows by index": (lambda a, i: a[i], floats(90, 24), integers(90, 70)),
    "assignment": (assigned, floats(90, 24), np.arange(89, 0, -2), floats(45, 24)),
    "mask": (lambda a: a[a > 0], floats(40, 33)),
    "softmax": (lambda a: a.softmax(1), floats(35, 64)),
    "log_softmax of columns": (lambda a: a.log_softmax(0), floats(12, 100)),
    "nll": (lambda a, t: F.nll_loss(a, t), floats(130, 10), integers(10, 130)),
    "max pool": (lambda a: F.max_pool2d(a, 2), floats(3, 4, 12, 12)),
    "overlapping pool": (lambda a: F.max_pool2d(a, 3, 2, 1, ceil_mode=True), floats(2, 5, 11, 12)),
    "linear": (F.linear, floats(40, 72), floats(48, 72), floats(48)),
    "odd batched matmul": (gradpy.matmul, floats(2, 33, 41), floats(2, 41, 35)),
    "few rows": (lambda a, b: a @ b.detach(), floats(3, 100), floats(100, 264)),
    "integer matmul": (gradpy.matmul, integers(9, 5, 40), integers(9, 40, 3)),
    "conv": (lambda x, w, b: F.conv2d(x, w, b, padding=1), floats(3, 8, 8, 8), floats(8, 8, 3, 3), floats(8)),
    "grouped conv": (lambda x, w: F.conv2d(x, w, None, (2, 1), (1, 2), 2, 2), floats(4, 4, 9, 10), floats(6, 2, 3, 2)),
    "strided conv": (lambda x, w: F.conv2d(x, w, None, (2, 3), 1, 1, 2), floats(2, 4, 8, 9), floats(6, 2, 3, 2)),
    "transposed conv": (
        lambda x, w, b: F.conv_transpose2d(x, w, b, 2, 1, groups=2),
        floats(2, 4, 3, 5),
        floats(4, 3, 4, 4),
        floats(6),
    ),
    "layer norm": (lambda x, w, b: F.layer_norm(x, (72,), w, b), floats(3, 7, 72), floats(72), floats(1, 72)[0]),
    "rms norm of a slice": (lambda x, w: F.rms_norm(x[1:], (5,), w[1:]), floats(9, 5), floats(6)),
    "batch norm": (
        lambda x, w, b: F.batch_norm(x, None, None, w, b, True),
        floats(3, 5, 8, 8),
        floats(5),
        floats(1, 5)[0],
    ),
    "instance norm": (lambda x, w: F.instance_norm(x, weight=w), floats(2, 3, 7), floats(3)),
    "group norm": (lambda x, w, b: F.group_norm(x, 2, w, b), floats(3, 6, 4, 3), floats(6), floats(1, 6)[0]),
    "causal attention of split heads": (
        lambda x: F.scaled_dot_product_attention(*x.permute(2, 0, 3, 1, 4), is_causal=True),
        floats(2, 7, 3, 2, 8),
    ),
    "masked attention with a blind query": (
        lambda q, k, v, mask: F.scaled_dot_product_attention(q, k, v, mask > gradpy.arange(5)[:, None]),
        floats(2, 5, 4),
        floats(2, 9, 4),
        floats(2, 9, 12),
        integers(5, 2, 1, 9),
    ),
}


def run(device, function, *arrays):
    """The result and the gradients for a random upstream gradient."""
    with gradpy.device(device):
        inputs = [gradpy.tensor(each, requires_grad=each.dtype.kind == "f") for each in arrays]
        result = function(*inputs)
        assert result.device.type == device
        if result.requires_grad:
            result.backward(gradpy.tensor(floats(1, *result.shape)[0]))
        return [result.detach().numpy()] + [each.grad.numpy() for each in inputs if each.grad is not None]


def check(function, *arrays):
    for got, want in zip(run("gpu", function, *arrays), run("cpu", function, *arrays), strict=True):
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5 * np.abs(want).max(), strict=True)
        else:
            np.testing.assert_array_equal(got, want, strict=True)


# Each pair compiles kernels of its own, so a limit that few kernels look at gets only those.
ONLY = {
    "software without subgroups": ("pointwise", "linear", "odd batched matmul", "conv"),
    "no room for immediates": ("rank 6", "rows by index", "assignment", "nll", "linear", "group norm"),
}


@pytest.mark.parametrize(("adapter", "program"), [(a, p) for a in ADAPTERS for p in ONLY.get(a, PROGRAMS)])
def test_kernel_matches_cpu(limited, adapter, program):
    with limited(**ADAPTERS[adapter]):
        check(*PROGRAMS[program])


@pytest.mark.parametrize("software", [True, False])
def test_large_matmul_tiles(limited, software):
    with limited(software=software):
        check(lambda a, b: a.detach() @ b.detach(), floats(256, 128, 8), floats(8, 128)[None].repeat(256, 0))


@pytest.mark.parametrize("software", [True, False])
def test_rows_of_odd_length_are_padded_for_wide_loads(limited, software):
    with limited(software=software):
        check(lambda a, b: a[1:] @ b.T, floats(131, 129), floats(133, 129))
        nan_beyond = gradpy.full((16, 16), float("nan"))
        nan_beyond[:, :13] = 1
        assert (nan_beyond[:, :13] @ nan_beyond[:, :13].T == 13).all()


@pytest.mark.parametrize("software", [True, False])
def test_wide_attention_and_its_second_derivative(limited, software):
    def slope(q, k, v):
        result = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return result[:3] + gradpy.autograd.grad(result.square().sum(), k, create_graph=True)[0]

    with limited(software=software):
        check(slope, floats(6, 40), floats(3, 40), floats(1, 3, 40)[0])


def test_norms_and_attention_take_few_launches(gpu):
    x, w = gradpy.randn(2, 8, 16, requires_grad=True), gradpy.randn(8, requires_grad=True)
    upstream = gradpy.randn(2, 8, 16)
    for function, most in (
        (lambda: F.batch_norm(x, None, None, w, None, True), 2),
        (lambda: F.scaled_dot_product_attention(x, x.detach(), x.detach()), 3),
    ):
        before = gpu.stream.launches
        gradpy.autograd.grad(function(), x, upstream)
        assert gpu.stream.launches - before <= most


@pytest.mark.parametrize("software", [True, False])
def test_long_sum_in_matmul_is_split(limited, software):
    with limited(software=software):
        assert (gradpy.ones(1, 70000) @ gradpy.ones(70000, 1)).item() == 70000


@pytest.mark.parametrize("rows", [5461, 8192])
def test_batch_norm_of_many_short_rows_is_not_cut_short(rows):
    x = floats(rows, 16)
    got = F.batch_norm(gradpy.tensor(x), None, None, training=True).numpy()
    np.testing.assert_allclose(got, (x - x.mean(0)) / x.std(0), atol=1e-3)


@pytest.mark.parametrize("bad", [np.inf, np.nan])
def test_a_score_of_infinity_or_nan_spoils_only_its_query(bad):
    x, mask = gradpy.tensor(floats(3, 4)), gradpy.zeros(3, 3)
    mask[1, 1] = bad
    assert F.scaled_dot_product_attention(x, x, x, mask).isnan().sum(1).tolist() == [0, 4, 0]


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_random_numbers_do_not_depend_on_the_plan(limited, adapter):
    want = gradpy.rand(2001).tolist()
    gradpy.manual_seed(0)
    with limited(**ADAPTERS[adapter]):
        assert gradpy.rand(2001).tolist() == want


def test_lowered_limits_really_split_the_work(gpu, limited):
    x = gradpy.ones(8192)
    for changes in {"binding_bytes": 4096}, {"groups": 2}:
        with limited(**changes):
            before = gpu.stream.launches
            x + 1
            assert gpu.stream.launches - before >= 4


def test_tensors_larger_than_all_the_bindings_are_refused(limited):
    x = gradpy.ones(100, 100)
    with (
        limited(binding_bytes=4096, bindings=8, texture_bytes=0),
        pytest.raises(RuntimeError, match=r"matmul.*bindings"),
    ):
        x @ x


@pytest.mark.parametrize("changes", [*ADAPTERS.values(), {"bindings": 8}], ids=[*ADAPTERS, "few bindings"])
def test_small_tensors_share_an_update(gpu, limited, changes):
    swap = Formula("swap", lambda a, b, scale: (b * scale, a + b), 3)
    pairs = [[gradpy.tensor(floats(2, n)[i]) for i in (0, 1)] for n in (0, 1, 3, 10, 64, 100, 300, 301, 500, 2000)]
    want = [[(b * 2).tolist(), (a + b).tolist()] for a, b in pairs]
    before = gpu.stream.launches
    with limited(**changes):
        update_each(swap, columns := [list(each) for each in zip(*pairs)], *columns, 2.0)
    assert changes or gpu.stream.launches - before <= 3
    assert [[each.tolist() for each in pair] for pair in pairs] == want
