"""Tensors to and from NumPy, `out=`, copying and pickling."""

import copy
import pickle

import numpy as np
import pytest
from op_table import DTYPES, typed

import gradpy


@pytest.mark.parametrize("dtype", DTYPES)
def test_tensor_copies_any_array(dtype, device):
    source = typed(dtype, 5, 3)[::-2].T
    expected = source.copy()
    x = gradpy.tensor(source)
    source[...] = 0
    np.testing.assert_array_equal(x.numpy(), expected, strict=True)
    np.testing.assert_array_equal(np.asarray(x.t()[1:]), expected.T[1:], strict=True)


def test_numpy_of_a_gpu_tensor_is_a_read_only_copy():
    x = gradpy.ones(2)
    values = x.numpy()
    x.zero_()
    assert values.tolist() == [1, 1]
    with pytest.raises(ValueError, match="read-only"):
        values[0] = 5
    assert gradpy.from_numpy(values).add_(1).tolist() == [2, 2]


@pytest.mark.parametrize("share", [gradpy.from_numpy, lambda values: gradpy.as_tensor(values, device="cpu")])
def test_cpu_tensors_share_memory_with_numpy(share):
    values = np.zeros((2, 4), np.float32)
    x = share(values[:, 1::2].T)
    x[1, 0] = 1
    values[1, 1] = 2
    x.numpy()[0, 0] = 3
    assert x.is_cpu and x.tolist() == [[3, 2], [1, 0]] and values.tolist() == [[0, 3, 0, 1], [0, 2, 0, 0]]


@pytest.mark.parametrize(
    ("values", "error"), [([1.0], TypeError), (np.array(["a"]), TypeError), (np.ones(2)[::-1], ValueError)]
)
def test_what_from_numpy_cannot_share(values, error):
    with pytest.raises(error):
        gradpy.from_numpy(values)


def test_arrays_and_numpy_scalars_as_operands(device):
    x, values = gradpy.ones(2), np.array([1, 2], np.float32)
    for result in x + values, values + x, np.float64(1) + x * values:
        assert (result.device.type, result.dtype, result.tolist()) == (device, gradpy.float32, [2, 3])


def test_the_tensor_constructor(device):
    assert gradpy.Tensor([1, 2]).dtype is gradpy.float32
    assert (gradpy.Tensor(2, 3).shape, gradpy.Tensor().shape) == ((2, 3), (0,))


def test_a_shape_stays_a_size():
    shape = gradpy.ones(2, 3).shape
    assert [each.numel() for each in (shape, shape[1:], shape + shape[:1], shape * 2)] == [6, 3, 12, 36]


def test_out_receives_the_result(device):
    x, whole, resized = gradpy.tensor([1.0, 3.0]), gradpy.zeros(2, 2), gradpy.empty(0)
    gradpy.add(x, x, out=whole[:, 1])
    assert gradpy.neg(x, out=resized) is resized
    pair = gradpy.max(whole, 1, out=(gradpy.empty(2), gradpy.empty(2, dtype=gradpy.int64)))
    assert [each.tolist() for each in (whole, resized, *pair)] == [[[0, 2], [0, 6]], [-1, -3], [2, 6], [1, 1]]


copiers = pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])


@copiers
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_copy_is_equal_and_independent(duplicate, dtype, device):
    values = typed(dtype, 2, 3)
    x = gradpy.tensor(values).t()
    first, second = duplicate([x, x])
    x.zero_()
    assert first is second and first.device == x.device
    np.testing.assert_array_equal(first.numpy(), values.T, strict=True)


@copiers
def test_a_copy_is_a_leaf_of_its_own_with_the_same_attributes(duplicate, device):
    x = gradpy.ones(2, requires_grad=True)
    x.tags = ["no decay"]
    y = duplicate(x)
    (y * 2).sum().backward()
    assert (x.grad, y.grad.tolist(), y.tags) == (None, [2, 2], x.tags) and y.tags is not x.tags


@copiers
def test_copies_of_meta_tensors_and_plain_values(duplicate):
    x = gradpy.ones(2, 3, device="meta")
    y, *plain = duplicate([x, x.dtype, x.device, x.shape])
    assert y.is_meta and plain == [y.dtype, y.device, y.shape]


def test_deepcopy_takes_the_gradient_but_no_history():
    x = gradpy.ones(2, requires_grad=True)
    x.sum().backward()
    y = copy.deepcopy(x)
    x.grad.zero_()
    assert y.grad.tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="leaf"):
        copy.deepcopy(x * 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda n: gradpy.bincount(gradpy.tensor([0]), minlength=n),
        lambda n: gradpy.histc(gradpy.arange(8.0), n),
        lambda n: gradpy.multinomial(gradpy.ones(8), n),
        lambda n: gradpy.nonzero_static(gradpy.ones(3), size=n),
        lambda n: gradpy.stft(gradpy.arange(32.0), n, window=gradpy.ones(int(n)), return_complex=True),
        lambda n: gradpy.nn.functional.group_norm(gradpy.arange(32.0).view(1, 8, 4), n),
    ],
    ids=["bincount", "histc", "multinomial", "nonzero_static", "stft", "group_norm"],
)
def test_a_size_that_is_a_tensor_is_read_at_each_call(device, call):
    size = gradpy.tensor(0)
    for value in 8, 4:
        gradpy.manual_seed(0)
        got = call(size.fill_(value))
        gradpy.manual_seed(0)
        assert gradpy.equal(got, call(value))
