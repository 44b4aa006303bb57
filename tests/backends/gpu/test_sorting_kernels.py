"""Sorts, selections, scans and scatters that are large enough for their parallel kernels."""

import numpy as np
import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy.backends.gpu.runtime.limits import MEMORY_WORK

SPECIAL = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0]


@pytest.fixture(params=["software", "smallest"])
def adapter(request, limited):
    if request.param == "smallest":
        yield request.getfixturevalue("smallest")
    else:
        with limited(software=True):
            yield


def integers(low, high, *shape):
    return np.random.default_rng(shape).integers(low, high, shape)


def floats(*shape):
    """A fifth of them are special, and so tie. The first row has no NaN."""
    rng = np.random.default_rng(shape)
    values = np.where(rng.random(shape) < 0.2, rng.choice(SPECIAL, shape), rng.standard_normal(shape))
    values[0] = np.nan_to_num(values[0], nan=2, posinf=3, neginf=-np.inf)
    return values.astype(np.float32)


def whole(*shape):
    """Floats whose sums are exact in any order."""
    return integers(-9, 10, *shape).astype(np.float32)


def same_as_cpu(function, *arrays):
    def results(device):
        with gradpy.device(device):
            found = function(*map(gradpy.tensor, arrays))
        assert all(each.device.type == device for each in found)
        return [(each.float() if each.dtype is gradpy.bfloat16 else each).numpy() for each in found]

    for got, want in zip(results("gpu"), results("cpu"), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_radix_sort_is_stable_with_nan_last_and_equal_zeros(adapter):
    same_as_cpu(lambda x: [x.argsort(), x.argsort(descending=True)], floats(5, 7001))


def test_both_words_of_int64_are_sorted_and_selected(adapter):
    x = (integers(-3, 3, 65, 513) << 61) + integers(-(2**32), 2**32, 1, 513) // 2**27 * 2**27
    same_as_cpu(lambda x: [x.argsort(), x.kthvalue(200).indices], x)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int32", "int16", "int8", "uint8", "bool"])
def test_every_dtype_has_keys_in_its_order(dtype):
    x = floats(2, 17_001) * 99 if "float" in dtype else integers(-(2**31), 2**31, 2, 17_001) >> integers(0, 32, 17_001)
    same_as_cpu(lambda x: [x.to(getattr(gradpy, dtype)).argsort(descending=True)], x)


@pytest.mark.parametrize("shape", [(60, 301), (3, 9001)], ids=["one tile", "several tiles"])
def test_selection_picks_what_a_stable_sort_would(adapter, shape):
    def picks(x):
        ranks = [x.kthvalue(k) for k in (1, shape[1] // 2, shape[1])] + [x.median(1), x.nanmedian(1)]
        return [each.indices for each in ranks] + [
            x.topk(shape[1] // 7).indices,
            x.nanquantile(0.5, 1, interpolation="lower"),
        ]

    same_as_cpu(picks, floats(*shape))


@pytest.mark.parametrize("largest", [True, False])
def test_few_of_many_are_found_among_the_leading_groups(adapter, largest):
    x = floats(5, 20_003)
    x[1], x[2], x[3], x[4, 9:] = 7, np.arange(20_003), integers(0, 3000, 20_003), np.nan
    same_as_cpu(lambda x: x.topk(37, largest=largest), x)


def test_a_few_of_each_short_row(adapter):
    same_as_cpu(lambda x: [*x.topk(2), *x.topk(5, largest=False)], floats(1500, 11))


@pytest.mark.parametrize("shape", [(3, 5001, 1), (600, 64, 1), (2, 2100, 3), (1, 300, 128)])
def test_scan(adapter, shape):
    same_as_cpu(lambda x: [x.cumsum(1)], whole(*shape))


def test_scan_of_int64_carries_between_words(adapter):
    same_as_cpu(lambda x: [x.cumprod(0)], integers(-(2**40), 2**40, 3000) | 1)


def test_histograms(adapter):
    same_as_cpu(lambda i: [i.bincount(), (i * 99).bincount(), i.float().histc(50, 10, 210)], integers(0, 250, 9001))


@pytest.mark.parametrize("size", [1, 70, 300_000], ids=["all equal", "small table", "large table"])
def test_scatter_of_elements(adapter, size):
    def scatters(x, i, v):
        return x.scatter_add(0, i, v), x.scatter_reduce(0, i, v.where(v != 9, np.nan), "amax", include_self=False)

    same_as_cpu(scatters, whole(size + 1), integers(0, size, 9001), whole(9001))


def test_scatter_of_rows_and_through_two_indices(adapter):
    def scatters(x, i, j, v):
        return x.index_add(1, i % 40, v), x[:, ::2].index_put((j, i), v[0], accumulate=True)

    i, j = integers(0, 9000, 9001), integers(-2, 2, 9001)
    same_as_cpu(scatters, whole(2, 18_000, 4), i, j, whole(2, 9001, 4))


def test_rows_of_a_scatter_with_many_equal_neighbours(adapter):
    def scatters(x, i, v):
        return x.scatter_add(1, i, v), x.int().scatter_reduce(1, i, v.int(), "amin")

    same_as_cpu(scatters, whole(9, 4), integers(0, 3, 9, 301), whole(9, 301))


def test_a_row_of_odd_length_sees_nothing_of_its_neighbours(adapter):
    same_as_cpu(lambda x: [x.argmax(1), x.argmin(1), (x < 3).all(1), (x > 0).sum(1)], floats(2500, 27))


def test_each_row_of_a_scatter_sorts_its_own_indices(adapter):
    arrays = whole(3, 200_000), integers(0, 500, 3, 9001) * 400, whole(3, 9001)
    same_as_cpu(lambda x, i, v: [x.scatter_add(1, i, v)], *arrays)


def test_the_last_of_many_assignments_to_a_byte_wins(adapter):
    arrays = integers(0, 256, 999).astype(np.uint8), integers(0, 999, 9001), integers(0, 256, 9001).astype(np.uint8)
    same_as_cpu(lambda x, i, v: [x.scatter(0, i, v)], *arrays)


@pytest.mark.parametrize("size", [70, 300_000])
def test_long_scatter_repeats_its_bits_and_skips_a_bad_index(adapter, size):
    index, values = gradpy.tensor(integers(0, 70, 9001)), gradpy.randn(9001)
    first, second = (gradpy.zeros(size).scatter_add_(0, index, values) for _ in range(2))
    assert first.numpy().tobytes() == second.numpy().tobytes()
    index[::2] = size
    counts = gradpy.zeros(size).scatter_add_(0, index, gradpy.ones(9001))
    with pytest.raises(IndexError, match=f"scatter_add: index {size} "):
        counts.tolist()
    assert counts.numpy().sum() == 4500


def test_short_loops_and_dispatches(limited):
    with limited(loop=16, groups=7):
        same_as_cpu(lambda x: x.topk(37), floats(2, 9001))
        same_as_cpu(lambda x, i, v: [x.scatter_add(0, i, v)], whole(70), integers(0, 70, 9001), whole(9001))


def test_compile_replays_them():
    def step(x, index):
        return x.topk(37).indices, x.median(1).indices, x[0].scatter_reduce(0, index, x[1], "amax"), x.histc(50, -2, 2)

    compiled, index = gradpy.compile(step, fullgraph=True), gradpy.tensor(integers(0, 70, 9001))
    for _ in range(3):
        x = gradpy.randn(3, 9001)
        assert all(map(gradpy.equal, compiled(x, index), step(x, index)))


@pytest.fixture
def dispatched(gpu, monkeypatch):
    """Drops every launch, and lists its threads and its work."""
    seen = []

    def launch(plan, arrays, scalars=()):
        bound = plan[()]
        size = int(bound.kernel.source.rsplit("@workgroup_size(")[-1].split(")")[0])
        threads = size * sum(groups for _, groups, _ in bound.dispatches)
        seen.append((threads, sum(work for _, _, work in bound.dispatches)))

    monkeypatch.setattr(gpu, "launch", launch)
    return seen


def empty(*shape):
    return gradpy.empty(shape)


def indices(*shape):
    return gradpy.empty(shape, dtype=gradpy.int64)


def embedding_gradient():
    F.embedding(indices(2**16), empty(50_257, 64).requires_grad_()).backward(empty(2**16, 64))


MILLION = 2**20
LARGE = {  # with the most launches of each
    "sort": (lambda: empty(MILLION).sort(), 30),
    "topk": (lambda: empty(MILLION).topk(50), 14),
    "topk of many": (lambda: empty(MILLION).topk(10_000), 42),
    "median": (lambda: empty(MILLION).median(), 24),
    "cumsum": (lambda: empty(4 * MILLION).cumsum(0), 7),
    "histc": (lambda: empty(4 * MILLION).histc(100, -3, 3), 8),
    "scatter_add": (lambda: empty(1000).scatter_add_(0, indices(4 * MILLION), empty(4 * MILLION)), 20),
    "scatter_add to many": (lambda: empty(MILLION).scatter_add_(0, indices(4 * MILLION), empty(4 * MILLION)), 30),
    "scatter_reduce": (lambda: empty(1000).scatter_reduce(0, indices(MILLION), empty(MILLION), "amax"), 20),
    "index_fill": (lambda: empty(1000).index_fill_(0, indices(MILLION), 1), 24),
    "embedding gradient": (embedding_gradient, 20),
}


@pytest.mark.parametrize("software", [True, False])
@pytest.mark.parametrize("name", LARGE)
def test_large_ops_take_many_threads_and_few_launches(limited, dispatched, software, name):
    run, most = LARGE[name]
    with limited(software=software):
        run()
    assert len(dispatched) <= most
    # Work counts a hardware thread's serial steps too, so a launch that walks far on few threads is among these.
    heavy = [threads for threads, work in dispatched if work >= MILLION * MEMORY_WORK]
    assert min(heavy) >= (64 if software else 2**14)


@pytest.mark.parametrize("software", [True, False])
def test_small_ops_take_no_extra_launches(limited, dispatched, software):
    for run, most in (
        (lambda: empty(64, 10).topk(5), 4),
        (lambda: empty(1000).sort(), 6),
        (lambda: empty(8, 100).cumsum(1), 1),
        (lambda: empty(100, 64).index_add_(0, indices(2048), empty(2048, 64)), 1),
    ):
        dispatched.clear()
        with limited(software=software):
            run()
        assert 0 < len(dispatched) <= most
