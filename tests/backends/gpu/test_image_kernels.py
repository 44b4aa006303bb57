"""Resampling, the statistics of long groups, and joins: their results on every kind of adapter, and their launches."""

import re

import numpy as np
import pytest

import gradpy
import gradpy.nn.functional as F

HARDWARE = {"software": False, "texture_bytes": 0}
SOFTWARE = {"software": True, "cores": 16}
# Rare paths, all at once: pages, parameters in a buffer, split dispatches, and merges of merges.
CRAMPED = HARDWARE | {"binding_bytes": 2**17, "immediate_bytes": 16, "groups": 7, "loop": 16}


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def masked(x):
    """Whole pieces of the first row are minus infinity."""
    x[0, 5:-9] = -np.inf
    return x


def resize(size, mode, **options):
    return lambda x: F.interpolate(x, size, mode=mode, **options)


def sample(*options):
    return lambda x, grid: F.grid_sample(x, grid, *options)


def batch_norm(x, w=None):
    return F.batch_norm(x, None, None, w, w, True)


def channels_last(x):
    return x.contiguous(memory_format=gradpy.channels_last)


# Most are just past 2^16 elements, where the kernels for large inputs take over.
PROGRAMS = {
    "bilinear": (resize((64, 128), "bilinear"), floats(3, 3, 40, 56)),
    "grid": (sample("bilinear", "zeros", False), floats(2, 35, 6, 7), floats(2, 5, 9, 2)),
    "ragged softmax": (lambda x: x.softmax(1), masked(floats(3, 22_003))),
    "log_softmax of columns": (lambda x: x.log_softmax(1), floats(2, 2100, 16)),
    "batch norm of rows": (batch_norm, floats(4200, 16), floats(16)),
    "cat": (lambda *xs: gradpy.cat([xs[0][:, 8:], *xs[1:]], 1), *[floats(9, 800 * n) for n in (1, 2, 0, 3, 4)]),
    "reflected border": (lambda x: F.pad(x, (2, 1, 0, 3), "reflect"), floats(8, 4, 44, 46)),
    "means of odd rows": (lambda x: x.mean(1), floats(1500, 49)),
}
MORE_PROGRAMS = {
    "constant border": (lambda x: F.pad(x, (1, 1, 0, 2, 1, 0), value=-3), floats(2, 63, 126, 3)),
    "wrapped border": (lambda x: F.pad(x, (5, 2), "circular"), floats(3, 2, 5)),
    "maxima of long odd rows": (lambda x: x[1:].max(1).values, floats(4, 40_001)),
    "group norm": (lambda x, w: F.group_norm(x, 2, w, w), floats(1, 6, 11_008) + 3, floats(6)),
    "small bicubic": (resize((9, 4), "bicubic"), floats(2, 3, 5, 7)),
    "many planes": (resize((128, 200), "nearest"), floats(3, 7, 50, 64)),
    "trilinear": (resize((5, 3, 8), "trilinear", align_corners=True), floats(1, 2, 3, 4, 5)),
    "few results of many taps": (lambda x: F.adaptive_avg_pool1d(x, 3), floats(1, 2, 1000)),
    "bicubic grid": (sample("bicubic", "reflection", True), floats(2, 3, 6, 7), floats(2, 5, 9, 2)),
    "volume grid": (sample("bilinear", "border", False), floats(2, 2, 3, 4, 5), floats(2, 2, 5, 3, 3)),
    "softmax of channels": (lambda x: x.softmax(1), floats(2, 5, 8000)),
    "batch norm, channels last": (lambda x: batch_norm(channels_last(x)), floats(7, 3, 57, 57)),
    "large group norm": (lambda x, w: F.group_norm(x, 32, w, w), floats(8, 64, 1032), floats(64)),
}


def run(device, function, *arrays):
    """The result, and the gradients for a random upstream one."""
    inputs = [gradpy.tensor(each, device=device, requires_grad=True) for each in arrays]
    result = function(*inputs)
    upstream = gradpy.tensor(floats(1, *result.shape)[0], device=device)
    return [each.detach().cpu().numpy() for each in (result, *gradpy.autograd.grad(result, inputs, upstream))]


def check(function, *arrays):
    for got, want in zip(run("gpu", function, *arrays), run("cpu", function, *arrays), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5 * np.abs(want).max(initial=0), strict=True)


@pytest.mark.parametrize("program", PROGRAMS | MORE_PROGRAMS)
def test_matches_cpu(gpu, program):
    check(*(PROGRAMS | MORE_PROGRAMS)[program])


@pytest.mark.parametrize("program", PROGRAMS)
def test_matches_cpu_on_the_smallest_gpu(smallest, program):
    check(*PROGRAMS[program])


@pytest.mark.parametrize("program", ["bilinear", "ragged softmax", "cat"])
def test_matches_cpu_when_cramped(limited, program):
    with limited(**CRAMPED):
        check(*PROGRAMS[program])


def test_second_derivative_of_a_grid_made_from_the_images(gpu):
    def slope(x):
        result = F.grid_sample(x, x.permute(0, 2, 3, 1) / 2, align_corners=False)
        return gradpy.autograd.grad(result.square().sum(), x, create_graph=True)[0]

    check(slope, floats(1, 2, 3, 4))


def test_pixels_that_are_not_read_may_be_infinite(gpu):
    x = gradpy.tensor([[[[np.inf, 1.0, 2.0, 3.0]]]])
    outside = gradpy.tensor([[[[-9.0, 0.0], [0.25, 0.0]]]])
    assert F.grid_sample(x, outside, align_corners=False).tolist() == [[[[0, 2]]]]
    assert F.avg_pool2d(x, (1, 2), 1).tolist() == [[[[np.inf, 1.5, 2.5]]]]


def test_averages_are_exact(smallest):
    x = gradpy.arange(1.0, 201.0).view(200, 1, 1).expand(200, 8, 9)
    assert F.avg_pool2d(x, 7, 1).equal(x[:, :2, :3])


def test_a_softmax_too_large_for_one_kernel_is_composed(limited):
    with limited(binding_bytes=4096, bindings=8, texture_bytes=0):
        assert gradpy.zeros(4096).softmax(0).tolist() == [2**-12] * 4096


def test_infinity_or_nan_spoils_only_its_own_long_row(gpu):
    x = floats(5, 22_003)
    x[0, -1], x[2, 0], x[3] = np.nan, np.inf, -np.inf
    assert gradpy.tensor(x).softmax(1).isnan().sum(1).tolist() == [22_003, 0, 22_003, 22_003, 0]


def test_a_long_constant_group_has_no_variance(gpu):
    x, mean, var = gradpy.full((4200, 16), 1234.567), gradpy.zeros(16), gradpy.ones(16)
    assert not F.batch_norm(x, mean, var, training=True, momentum=1.0).any()
    assert not var.any()


@pytest.mark.parametrize("dtype", [gradpy.bool, gradpy.float16, gradpy.int64])
def test_joins_keep_every_dtype(gpu, dtype):
    parts = [gradpy.tensor(floats(3, n) * 3).to(dtype) for n in (1, 5, 2, 3)]
    parts[2] = parts[2].T.contiguous().T  # which the kernel leaves to a copy
    assert gradpy.cat(parts, 1).tolist() == gradpy.cat([each.cpu() for each in parts], 1).tolist()


def test_compile_replays_the_kernels(gpu):
    def step(x, grid):
        y = F.grid_sample(F.interpolate(x, (9, 4), mode="bicubic"), grid, align_corners=False)
        return gradpy.stack([y * n for n in range(9)]), *gradpy.autograd.grad(y.sum(), (x, grid))

    compiled = gradpy.compile(step, fullgraph=True)
    for scale in 1, 0.5:
        inputs = [gradpy.tensor(x * scale, requires_grad=True) for x in (floats(2, 3, 5, 7), floats(2, 5, 9, 2))]
        for got, want in zip(compiled(*inputs), step(*inputs), strict=True):
            gradpy.testing.assert_close(got, want)


@pytest.fixture
def invocations(gpu, monkeypatch):
    """Lists the threads of each launch, and runs none."""
    counts = []

    def launch(plan, arrays, scalars=()):
        bound = plan[()]
        threads = int(re.search(r"@workgroup_size\((\d+)\)", bound.kernel.source)[1])
        counts.append(threads * sum(groups for _, groups, _ in bound.dispatches))

    monkeypatch.setattr(gpu, "launch", launch)
    return counts


LARGE = {
    "bilinear": (resize(256, "bilinear"), [(2, 32, 128, 128)], 2),
    "average pool": (lambda x: F.avg_pool2d(x, 3, 1, 1), [(4, 16, 256, 256)], 2),
    "grid_sample": (sample("bilinear", "zeros", False), [(1, 3, 512, 512), (1, 512, 512, 2)], 1),
    "group norm": (lambda x: F.group_norm(x, 2), [(1, 64, 256, 256)], 4),
    "instance norm": (F.instance_norm, [(1, 3, 1024, 1024)], 4),
    "batch norm of few channels": (batch_norm, [(64, 3, 128, 128)], 4),
    "batch norm of short rows": (batch_norm, [(4096, 512, 2)], 4),
    "batch norm of columns": (batch_norm, [(2**15, 128)], 4),
    "softmax of a vocabulary": (lambda x: x.softmax(1), [(64, 50_257)], 3),
    "softmax of columns": (lambda x: x.softmax(0), [(8192, 512)], 3),
}


@pytest.mark.parametrize("op", LARGE)
@pytest.mark.parametrize(("limits", "least"), [(HARDWARE, 2**15), (SOFTWARE, 2**9)], ids=["hardware", "software"])
def test_large_ops_take_few_launches_of_many_threads(limited, invocations, op, limits, least):
    function, shapes, most = LARGE[op]
    inputs = [gradpy.empty(shape) for shape in shapes]
    with limited(**limits | {"int64": True}):  # it decides the width of a load, and nothing runs
        function(*inputs)
    assert len(invocations) <= most
    assert min(invocations[0], invocations[-1]) >= least  # those between merge what the first has summed up


def test_small_ops_take_one_launch(invocations):
    x = gradpy.empty(2, 4, 9, 9)
    resize(14, "bilinear")(x), F.avg_pool2d(x, 3, 1, 1), F.group_norm(x, 2), batch_norm(x), x.softmax(0)
    assert len(invocations) == 5


@pytest.mark.parametrize(
    ("limits", "launches"),
    [(HARDWARE | {"bindings": 29}, 1), (HARDWARE | {"bindings": 8}, 4), (SOFTWARE | {"bindings": 29}, 3)],
)
def test_a_join_takes_as_many_parts_as_it_can_bind(limited, invocations, limits, launches):
    parts = [gradpy.empty(8, 32, 14, 14) for _ in range(24)]
    with limited(**limits):
        gradpy.cat(parts, 1), gradpy.stack(parts, 2)
    assert len(invocations) == 2 * launches
