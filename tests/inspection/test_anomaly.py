"""Anomaly detection names the op that made the first NaN, and its line."""

import gc
import math
import weakref

import pytest
import torch

import gradpy
import gradpy.nn.functional as F
from gradpy.autograd import Function, detect_anomaly, is_anomaly_enabled, set_detect_anomaly
from gradpy.utils.checkpoint import checkpoint


def leaf(*values):
    return gradpy.tensor(values, requires_grad=True)


def complaint(loss_of, *values):
    with detect_anomaly():
        loss = loss_of(leaf(*values)).sum()
        with pytest.raises(RuntimeError, match="nan values") as caught:
            loss.backward()
    return str(caught.value)


def through_view(x):
    y = x * 1
    y[:1].log_()
    return y


def into_buffer(x):
    y = gradpy.zeros(3)
    y[:2] = x.log()
    return y[:2]


@pytest.mark.parametrize(
    ("op", "make"),
    [
        ("sqrt", lambda x: x.sqrt()),
        ("log", lambda x: x.log()),
        ("div", lambda x: (x * 0) / (x * 0)),
        ("sqrt", lambda x: (x * 1).sqrt_()),
        ("log", through_view),
        ("log", into_buffer),
        ("log", lambda x: gradpy.stack(x.log().unbind())),
        ("log", lambda x: x.log() + x.sqrt()),
        ("softmax", lambda x: (x - math.inf).softmax(0)),
        ("layer_norm", lambda x: F.layer_norm(x + math.inf, [2])),
        ("sqrt", lambda x: checkpoint(gradpy.sqrt, x)),
    ],
)
def test_a_forward_nan_is_blamed_on_its_maker(device, op, make):
    assert f"first NaN came from the forward op '{op}'" in complaint(lambda x: (make(x) * x).exp(), -1.0, 2.0)


def test_the_error_ends_with_the_users_line(device):
    def model(x):
        y = gradpy.log(x)
        return y.tanh()

    *_, place, source = complaint(model, -1.0).splitlines()
    assert place == f'  File "{__file__}", line {model.__code__.co_firstlineno + 1}, in model'
    assert source.strip() == "y = gradpy.log(x)"


def test_a_backward_nan_names_the_node_as_pytorch_does(device):
    text = complaint(lambda x: x.sqrt() * 0, 0.0)
    assert text.startswith("Function 'SqrtBackward' returned nan values in its 0th output.")
    assert "backward pass of 'sqrt'" in text and "x.sqrt() * 0" in text


def test_a_masked_nan_that_spoils_a_gradient_is_traced_forward(device):
    text = complaint(lambda x: gradpy.where(x > 0, x.log() * x, 0), -1.0, 2.0)
    assert "'MulBackward' returned nan" in text and "forward op 'log'" in text


def test_harmless_nans_and_infinities_pass(device):
    x = leaf(-1.0, 2.0)
    with detect_anomaly():
        (gradpy.where(x > 0, x.log(), 0).sum() + x.log()[1] + x.log().nansum() + math.inf).backward()
        gradpy.ones(2, device="meta", requires_grad=True).sqrt().sum().backward()
    assert x.grad.tolist() == [0, 1.5]


def test_a_nan_that_was_already_in_an_input_is_not_blamed_on_the_op(device):
    assert "already in a leaf tensor, of shape [1]" in complaint(lambda x: x.exp(), math.nan)
    assert "already in a leaf tensor" in complaint(lambda x: x.view(1, 1).exp(), math.nan)
    data = gradpy.tensor([[math.nan]])
    assert "requires no gradient, of shape [1, 1]" in complaint(lambda x: data @ x.view(1, 1), 1.0)
    assert "requires no gradient" in complaint(lambda x: data * x, 1.0)
    early = leaf(-1.0).log()
    assert "before anomaly detection began" in complaint(lambda x: early + x, 1.0)


class Root(Function):
    @staticmethod
    def forward(ctx, x):
        return x.sqrt()

    @staticmethod
    def backward(ctx, grad):
        return grad * math.nan


def test_custom_functions(device):
    assert "forward op 'Root'" in complaint(lambda x: Root.apply(x) * 2, -1.0)
    assert "forward op 'log'" in complaint(lambda x: Root.apply(x.log()) * 2, -1.0)
    assert "backward pass of 'Root'" in complaint(Root.apply, 1.0)


def test_nans_made_between_nodes(device):
    def hooked(x):
        y = x.exp()
        y.register_hook(lambda grad: grad * math.nan)
        return y

    assert "A hook made nan values in the gradient of the result of the forward op 'exp'" in complaint(hooked, 1.0)
    assert "Adding infinities" in complaint(lambda x: x.sqrt() - x.sqrt(), 0.0)
    with detect_anomaly(), pytest.raises(RuntimeError, match="gradient that was given"):
        leaf(1.0).exp().backward(gradpy.tensor([math.nan]))


def test_a_second_derivative_names_the_first_forward_line(device):
    def slope(x):
        y = x**1.5
        return gradpy.autograd.grad(y, x, create_graph=True)[0] * 0

    assert complaint(slope, 0.0).endswith("y = x**1.5")


def test_a_graph_from_before_says_that_its_line_is_unknown():
    loss = leaf(-1.0).sqrt()
    with detect_anomaly(), pytest.raises(RuntimeError, match="'sqrt', whose line is unknown"):
        loss.backward()


def test_without_check_nan_nothing_is_read_but_errors_get_their_line(gpu):
    with detect_anomaly(check_nan=False):
        x, before = leaf(-1.0), gpu.stream.launches
        y = x.sqrt()
        assert gpu.stream.launches == before + 1
        y.backward()
        overwritten = x.exp()
        overwritten.add_(1)
        with pytest.raises(RuntimeError, match="inplace") as caught:
            overwritten.backward()
    assert caught.value.__notes__[0].endswith("overwritten = x.exp()")


def test_off_it_records_and_raises_nothing():
    y = leaf(-1.0).sqrt()
    y.backward()
    assert y.grad_fn.site is None and y.grad_fn.origins is None


def test_it_keeps_no_tensor_alive():
    def model(x):
        local = x + 1
        return weakref.ref(local), (local + 1).log()

    gc.disable()
    try:
        with detect_anomaly():
            local, result = model(leaf(-5.0))
        assert local() is None and result.grad_fn.origins
    finally:
        gc.enable()


@pytest.mark.filterwarnings("ignore:Anomaly Detection")
@pytest.mark.parametrize("lib", [gradpy, torch])
def test_switches(lib):
    def state():
        return lib.is_anomaly_enabled(), lib.is_anomaly_check_nan_enabled()

    with pytest.raises(KeyError), lib.autograd.detect_anomaly(check_nan=False):
        assert state() == (True, False)
        with lib.autograd.set_detect_anomaly(False):
            assert state() == (False, True)
        assert state() == (True, False)
        raise KeyError
    assert state() == (False, True)
    lib.autograd.set_detect_anomaly(True)
    try:
        assert state() == (True, True)
    finally:
        lib.autograd.set_detect_anomaly(False)
    with pytest.raises(TypeError, match="bool"):
        lib.autograd.set_detect_anomaly("yes")


def test_a_refused_setting_changes_nothing():
    with pytest.raises(TypeError, match="check_nan"):
        set_detect_anomaly(True, None)
    assert not is_anomaly_enabled()
