"""Older spellings, and the parts of PyTorch that exist only under `gradpy run`."""

import pickle

import numpy as np
import pytest
import torch

import gradpy
from gradpy.compat import foreach
from gradpy.compat.version import Version
from gradpy.optim.optimizer import required


def test_the_multiplier_may_come_first():
    x, y = gradpy.tensor([1.0, 2.0]), gradpy.tensor([4.0, 8.0])
    assert gradpy.add(x, 2, y).tolist() == x.clone().add_(2, y).tolist() == [9, 18]
    assert x.sub(0.5, y).tolist() == x.clone().sub_(0.5, y).tolist() == [-1, -2]
    assert x.addcmul(2, x, y).tolist() == x.clone().addcmul_(2, x, y).tolist() == [9, 34]
    assert x.addcdiv(-2, y, x).tolist() == x.clone().addcdiv_(-2, y, x).tolist() == [-7, -6]
    with pytest.raises(TypeError, match="by its name"):
        x.add(y, 2)


@pytest.mark.parametrize("make", [gradpy.Tensor, gradpy.FloatTensor])
def test_wrapping_a_tensor_keeps_its_history_and_memory(make):
    x = gradpy.ones(2, requires_grad=True)
    make(3 * x).sum().backward()
    assert x.grad.tolist() == [3, 3]
    make(x.grad).zero_()
    assert x.grad.tolist() == [0, 0]


def test_a_required_option_must_be_given():
    x = gradpy.ones(1)
    assert gradpy.optim.Optimizer([{"params": [x], "lr": 2}], {"lr": required}).param_groups[0]["lr"] == 2
    with pytest.raises(ValueError, match="required option lr"):
        gradpy.optim.Optimizer([x], {"lr": required})


def test_versions_are_ordered_by_number():
    version = Version("2.13.0+gradpy")
    assert version > "2.4" and version >= (2, 13) and version < "10.0.0" and not version < "2.9.1"
    assert type(pickle.loads(pickle.dumps(version))) is str


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", foreach.FUNCTIONS)
def test_foreach(name):
    def run(lib, function):
        a, b, c = ([lib.tensor([0.5, 2.0]) + i, lib.tensor([[3.0 - i]])] for i in range(3))
        short = name.removeprefix("_foreach_").rstrip("_")
        if short in ("add", "sub"):
            return function(a, b, alpha=2)
        arguments = {"addcmul": (b, c, [2, 3]), "addcdiv": (b, c, 2), "lerp": (b, 0.25), "mul": ([2, 3],), "pow": (2,)}
        binary = short in ("div", "copy", "maximum", "minimum", "clamp_min", "clamp_max")
        return function(a, *arguments.get(short, (b,) if binary else ()))

    for ours, theirs in zip(run(gradpy, foreach.FUNCTIONS[name]), run(torch, getattr(torch, name)), strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs.numpy(), rtol=1e-5)


def test_questions_about_the_gpu(gpu):
    cuda = gradpy.cuda
    with cuda.device(cuda.current_device()), cuda.stream(cuda.Stream()):
        x = gradpy.ones(1000)
    cuda.current_stream().synchronize()
    properties = cuda.get_device_properties(0)
    assert properties.name == cuda.get_device_name(0) and cuda.get_device_capability() < (7, 0)
    assert x.nbytes <= cuda.max_memory_reserved() and x.nbytes <= properties.total_memory


@pytest.mark.parametrize("name", ["int8", "int16", "uint16", "uint32", "float16"])
def test_narrow_numpy_types_are_kept(name):
    limits = (np.finfo if name == "float16" else np.iinfo)(name)
    values = np.array([limits.min, limits.max], name)
    collate = gradpy.utils.data.default_collate
    for make in (
        gradpy.from_numpy,
        gradpy.tensor,
        gradpy.as_tensor,
        lambda x: gradpy.tensor([*x]),
        lambda x: collate([x])[0],
        lambda x: collate([*x]),
    ):
        assert (make(values).dtype, make(values).tolist()) == (getattr(gradpy, name), values.tolist())


def test_names_of_recurrent_weights():
    ours, theirs = (lib.nn.GRU(2, 2, 2, bidirectional=True)._all_weights for lib in (gradpy, torch))
    assert ours == theirs
