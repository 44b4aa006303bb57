"""Idioms of PyTorch scripts, old and new. Each expression must give what it gives in PyTorch."""

import copy
import pickle

import numpy as np
import pytest
import torch

import gradpy

EXPRESSIONS = [
    "t.FloatTensor([[1, 2]])",
    "t.LongTensor(np.array([1, 2]))",
    "t.ByteTensor([1]), t.BoolTensor([1, 0]), t.IntTensor(range(2))",
    "t.DoubleTensor([1]).dtype",
    "t.Tensor(2, 3).shape, t.Tensor(4).shape, t.Tensor().shape, t.LongTensor(t.Size([2, 1])).shape",
    "t.Tensor(np.int64(2)).shape, t.Tensor(np.ones(2)), t.Tensor([])",
    "x.type(t.LongTensor), x.type(t.int32), x.long().type('torch.FloatTensor'), x.long().type(t.Tensor)",
    "x.cpu().type(), x.cpu().long().type()",
    "isinstance(x, t.FloatTensor), isinstance(x, t.LongTensor), isinstance(1, t.FloatTensor)",
    "x.new(2).shape, x.new([1, 2]), x.long().new(3).zero_(), x.data.new(x.size()).fill_(2)",
    "t.autograd.Variable(x), t.autograd.Variable(x, requires_grad=True).requires_grad",
    "isinstance(x, t.autograd.Variable), t.autograd.Variable(x.clone().requires_grad_()).requires_grad",
    "x.ndimension(), x.nelement(), x.nbytes, x.itemsize, x.is_sparse, x.is_complex(), x.layout == t.strided",
    "x.data_ptr() == x.view(-1).data_ptr(), x.data_ptr() == x.clone().data_ptr(), x[1].data_ptr() - x.data_ptr()",
    "x.cpu().get_device(), x[t.newaxis].shape",
    "t.zeros_like(x.t(), memory_format=t.preserve_format).stride()",
    "x.t().clone(memory_format=t.contiguous_format).stride()",
    "t.ones(2, 3, 4, 5).to(memory_format=t.channels_last).stride()",
    "t.ones(2, 3, 4, 5).contiguous(memory_format=t.channels_last).is_contiguous(memory_format=t.channels_last)",
    "t.nn.Conv2d(1, 2, 1).to(memory_format=t.channels_last)(t.ones(1, 1, 2, 2)).shape",
    "t.finfo(t.float32).min, t.finfo(x.dtype).eps, t.iinfo(t.long).max, t.get_default_dtype() == t.float",
    "f'{x.sum():.2f} {x.sum()} {x.long().sum():4d}', '%.1f %d' % (x.sum(), x.long().sum())",
    "np.exp(x), np.asarray(x), np.array(x, np.int64), np.transpose(x, (1, 0)), np.argmax(x, axis=1)",
    "np.mean([x.sum(), x.max()]), np.concatenate([x, x]), np.float32(2) * x, x.cpu() + np.ones(3, np.float32)",
    "x.size()[1:] + (2,), x.shape.numel(), tuple(x.shape), x.shape == (2, 3)",
    "copy.deepcopy([x, t.bool]), pickle.loads(pickle.dumps([x, t.float16, t.bool, x.shape, t.device('cpu')]))",
    "t.frombuffer(bytearray(b'abc'), dtype=t.uint8, offset=1), t.logspace(0, 2, 3)",
    "list(t.nn.DataParallel(t.nn.Linear(3, 1)).state_dict()), t.nn.DataParallel(t.nn.ReLU())(x)",
]
REFUSED = [
    "t.Tensor(1.5)",
    "x.type('torch.Nonsense')",
    "t.autograd.Variable([1])",
    "x.contiguous(memory_format=t.channels_last)",
]


def plain(value):
    if isinstance(value, (torch.Tensor, gradpy.Tensor)):
        return "tensor", plain(value.dtype), np.round(np.array(value.tolist(), float), 4).tolist()
    if isinstance(value, (list, tuple)):
        return [plain(each) for each in value]
    if isinstance(value, (torch.dtype, gradpy.dtype, torch.device, gradpy.device)):
        return str(value).split(".")[-1]
    return value.tolist() if isinstance(value, np.ndarray) else value


def outcome(lib, expression):
    scope = {"t": lib, "x": lib.arange(6.0).view(2, 3) / 2, "np": np, "copy": copy, "pickle": pickle}
    try:
        return plain(eval(expression, scope))
    except (TypeError, ValueError, RuntimeError) as error:
        assert expression in REFUSED, error
        return type(error)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("expression", EXPRESSIONS + REFUSED)
def test_idiom(expression):
    assert outcome(gradpy, expression) == outcome(torch, expression)


def test_cuda_spellings_mean_the_gpu():
    x = gradpy.ones(2, device="cpu").cuda()
    assert x.device == gradpy.device("cuda") == gradpy.device("cuda:0") == gradpy.device("mps")
    assert x.device.type == "cuda" and x.device.type == "gpu" and x.device.type != "cpu"
    assert x.type() == "torch.cuda.FloatTensor" and x.cpu().type(gradpy.cuda.LongTensor).is_cuda
    assert isinstance(gradpy.cuda.FloatTensor(2), gradpy.cuda.FloatTensor)
    assert not isinstance(x.cpu(), gradpy.cuda.FloatTensor)
    assert gradpy.backends.mps.is_available()
    gradpy.cuda.set_device(x.device)
    with pytest.raises(RuntimeError, match="no gpu:99"):
        gradpy.cuda.set_device(99)


def test_settings_are_accepted(monkeypatch):
    monkeypatch.setattr(gradpy.backends.cudnn, "benchmark", True)
    gradpy.set_num_threads(3)
    gradpy.set_float32_matmul_precision("high")
    gradpy.set_default_tensor_type(gradpy.FloatTensor)
    assert (gradpy.get_num_threads(), gradpy.get_float32_matmul_precision()) == (3, "high")
    assert gradpy.ones(1, pin_memory=True).pin_memory().item() == 1


def test_fork_rng_restores_the_state():
    with gradpy.random.fork_rng():
        inside = gradpy.rand(3).tolist()
    assert gradpy.rand(3).tolist() == inside


def test_events_must_be_recorded_and_then_keep_their_order():
    start, end = gradpy.cuda.Event(enable_timing=True), gradpy.cuda.Event(enable_timing=True)
    with pytest.raises(ValueError, match="recorded"):
        start.elapsed_time(end)
    start.record(), end.record()
    assert start.elapsed_time(end) == -end.elapsed_time(start) >= 0
