"""Where results live when devices and float64 meet."""

import warnings

import numpy as np
import pytest

import gradpy
from gradpy.primitives import placement

quiet_float64 = pytest.mark.filterwarnings("ignore:GPUs have no float64")


def on_cpu(values, **options):
    return gradpy.tensor(values, device="cpu", **options)


@pytest.mark.parametrize("spelling", ["gpu", "cuda", "mps", gradpy.device("cuda")])
def test_spellings_of_the_default_device(spelling):
    x = gradpy.ones(1)
    assert x.device.type == "gpu" and x.is_cuda and x.device == gradpy.device(spelling)
    assert x.to(spelling) is x and x.cuda() is x and x.to(x.device.index) is x
    assert x.cpu().to(spelling).device == x.device


@pytest.mark.parametrize("spelling", ["tpu", "gpu:", "gpu:-1", "gpu:99", ""])
def test_unknown_devices(spelling):
    with pytest.raises(RuntimeError):
        gradpy.ones(1, device=spelling)


def test_choosing_the_default_device():
    try:
        gradpy.set_default_device("cpu")
        with gradpy.device("meta"):
            assert gradpy.ones(1).is_meta and gradpy.ones(1, device="gpu").is_cuda
        assert gradpy.tensor([1]).is_cpu
    finally:
        gradpy.set_default_device(None)
    assert gradpy.ones(1).is_cuda


@pytest.mark.parametrize(
    "op",
    [
        gradpy.mul,
        gradpy.matmul,
        lambda a, b: gradpy.cat([a, b]),
        lambda a, b: gradpy.stack([a, b]),
        lambda a, b: gradpy.where(a > 2, a, b),
        lambda a, b: gradpy.conv2d(a[None, None], b[None, None]),
    ],
)
@pytest.mark.parametrize("devices", [("cpu", "gpu"), ("gpu", "cpu")])
def test_cpu_meets_gpu_and_each_gradient_lives_with_its_leaf(op, devices):
    def run(devices):
        leaves = [gradpy.tensor([[1.0, 2.0], [3.0, 4.0]], device=each, requires_grad=True) for each in devices]
        result = op(*leaves)
        result.sum().backward()
        assert [each.grad.device.type for each in leaves] == list(devices)
        return result.device.type, [each.tolist() for each in (result, leaves[0].grad, leaves[1].grad)]

    assert run(devices) == ("gpu", run(("cpu", "cpu"))[1])


@pytest.mark.parametrize(("home", "away"), [("cpu", "gpu"), ("gpu", "cpu")])
def test_indexing_and_writes_run_where_the_tensor_is(home, away):
    x, index = gradpy.arange(4.0, device=home), gradpy.tensor([3, 0], device=away)
    mask = gradpy.tensor([False, True, False, False], device=away)
    for picked in x[index], x.index_select(0, index), x.gather(0, index):
        assert (picked.device.type, picked.tolist()) == (home, [3, 0])
    assert (x[mask].device.type, x[mask].tolist()) == (home, [1])
    x += gradpy.ones(4, device=away)
    x[index] = gradpy.tensor([7.0, 8.0], device=away)
    x[mask] = gradpy.tensor(9.0, device=away)
    x[2:3] = gradpy.tensor([5], device=away)
    assert (x.device.type, x.tolist()) == (home, [8, 9, 5, 7])


def test_a_bad_index_is_reported_by_the_next_read_and_the_device_goes_on():
    x = gradpy.ones(3)
    with pytest.raises(IndexError, match="index 7 is out of bounds"):
        x[gradpy.tensor([7])].tolist()
    assert (x + 1).tolist() == [2, 2, 2]


def test_float64_stays_on_cpu_after_one_warning():
    placement._warn_float64.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        made = [gradpy.ones(2).double(), gradpy.from_numpy(np.ones(2)).to("gpu"), gradpy.ones(2, dtype=gradpy.float64)]
    assert all(each.is_cpu and each.dtype is gradpy.float64 for each in made)
    (warning,) = caught
    assert ".float()" in str(warning.message) and warning.filename == __file__


@quiet_float64
def test_float64_keeps_its_precision_and_a_lone_one_acts_as_a_number():
    assert (gradpy.tensor([True, False, False]).sum().double() / 3).item() == 1 / 3
    x, wide = gradpy.ones(2, requires_grad=True), on_cpu(1e-12, dtype=gradpy.float64, requires_grad=True)
    scaled, precise = x * wide, x + wide[None]
    assert scaled.is_cuda and scaled.dtype is gradpy.float32
    assert precise.is_cpu and precise.tolist() == [1 + 1e-12] * 2
    (scaled.sum() + precise.sum()).backward()
    assert x.grad.is_cuda and x.grad.dtype is gradpy.float32
    assert wide.grad.dtype is gradpy.float64 and wide.grad.item() == 4


def test_a_product_with_float64_advises_float():
    with pytest.raises(RuntimeError, match=r"\.float\(\)"):
        gradpy.ones(2, 2) @ gradpy.from_numpy(np.ones((2, 2)))


def test_meta_allocates_and_launches_nothing(gpu):
    before = gpu.stream.launches
    x = gradpy.ones(10**6, 10**6, device="meta", requires_grad=True)
    (x @ x + on_cpu(1.0)).relu().sum().backward()
    assert x.grad.is_meta and x.grad.shape == x.shape and gpu.stream.launches == before


@pytest.mark.parametrize(
    ("read", "error"),
    [("item", RuntimeError), ("tolist", NotImplementedError), ("cpu", NotImplementedError), ("numpy", TypeError)],
)
def test_meta_has_no_values(read, error):
    with pytest.raises(error, match="no data"):
        getattr(gradpy.ones(1).to("meta"), read)()


@quiet_float64
def test_float64_asked_for_on_the_gpu_goes_there_as_float32():
    values = np.ones((2, 2))
    asked = [gradpy.from_numpy(values).to("gpu"), gradpy.tensor(values).view(4), gradpy.ones(2).double()]
    assert all(each.float().is_cuda and each.long().is_cuda for each in asked)
    assert gradpy.from_numpy(values).float().is_cpu
