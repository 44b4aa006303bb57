"""The seam: what modes and `__torch_function__` see."""

import inspect
import pickle
import threading

import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy._tensor import dispatch
from gradpy.overrides import TorchFunctionMode, handle_torch_function, has_torch_function


class Log(TorchFunctionMode):
    def __init__(self):
        self.seen = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.seen.append(func)
        return func(*args, **kwargs)


class Intercept(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        return func


def test_a_mode_sees_each_call_once_and_nothing_inside():
    x, target = gradpy.ones(2, 3, requires_grad=True), gradpy.tensor([0, 1])
    with Log() as log:
        F.cross_entropy(1 - x[:, :2].std(1, keepdim=True) * x, target).backward()
    tensor = gradpy.Tensor
    assert log.seen == [tensor.__getitem__, gradpy.std, gradpy.mul, gradpy.sub, F.cross_entropy, tensor.backward]


def test_every_op_passes_the_seam():
    methods = [each for name, each in vars(gradpy.Tensor).items() if name[0] != "_" and name != "as_subclass"]
    modules = F, gradpy.linalg, gradpy.special, gradpy.ops.exports
    ops = [*filter(inspect.isfunction, methods), *(getattr(each, name) for each in modules for name in each.__all__)]
    assert len(ops) > 800
    with Intercept():
        assert [each for each in ops if not isinstance(each, type) and each() is not each] == []


def test_modes_nest_and_belong_to_their_thread():
    x, results = gradpy.ones(1), []
    with Log() as outer, Log() as inner:
        x.exp()
        thread = threading.Thread(target=lambda: results.append(x.log()))
        thread.start()
        thread.join()
    x.sin()
    assert outer.seen == inner.seen == [gradpy.exp] and results


def test_a_mode_is_back_after_an_error_and_gets_out_and_keywords():
    x, out = gradpy.ones(2), gradpy.empty(())
    with Log() as log:
        with pytest.raises(IndexError):
            x.sum(3)
        gradpy.sum(x, axis=0, out=out)
    assert log.seen == [gradpy.sum] * 2 and out.item() == 2 and not dispatch._attached


def test_any_class_may_take_over():
    class Duck:
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            return NotImplemented if func is gradpy.exp else (func.__name__, types)

    x, duck = gradpy.ones(1), Duck()
    got = [x + duck, gradpy.stack([x, duck]), F.mse_loss(x, target=duck), x[0, duck]]
    assert got == [(name, (Duck,)) for name in ("add", "stack", "mse_loss", "__getitem__")]
    with pytest.raises(TypeError, match=r"no implementation found for 'exp'.*Duck"):
        gradpy.exp(duck)


def test_a_function_of_ones_own_may_be_overridable():
    def double(x):
        return handle_torch_function(double, (x,), x) if has_torch_function((x,)) else x * 2

    x = gradpy.ones(1)
    with Log() as log:
        result = double(x)
    assert log.seen == [double] and result.tolist() == [2]


def test_a_compiled_function_never_replays_past_a_mode_or_an_override():
    class Counting(gradpy.Tensor):
        calls = 0

        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            cls.calls += 1
            return super().__torch_function__(func, types, args, kwargs)

    function, x = gradpy.compile(lambda x: x.exp()), gradpy.ones(1)
    for _ in range(3):
        function(x)
    with pytest.warns(UserWarning, match="TorchFunctionMode"), Log() as log:
        for _ in range(3):
            function(x)
    with pytest.warns(UserWarning, match="__torch_function__ of Counting"):
        for _ in range(3):
            function(x.as_subclass(Counting))
    assert log.seen == [gradpy.exp] * 3 and Counting.calls == 3


def test_a_subclass_that_overrides_nothing_replays():
    class Plain(gradpy.Tensor):
        pass

    function = gradpy.compile(lambda x: x * 2)
    results = [function(Plain([float(i)])) for i in range(3)]
    assert [(type(each), each.item()) for each in results] == [(Plain, 0), (Plain, 2), (Plain, 4)]
    assert function._plans[0].replays


def test_ops_pickle_by_name():
    for each in gradpy.relu, gradpy.clamp_, gradpy.Tensor.add_, gradpy.Tensor.view, gradpy.Tensor.__radd__, F.gelu:
        assert pickle.loads(pickle.dumps(each)) is each
