import collections
import copy
import gc
import weakref

import pytest

import gradpy
from gradpy import nn

pytestmark = [
    pytest.mark.usefixtures("on_cpu"),
    pytest.mark.filterwarnings("ignore:.*ull backward hook"),  # PyTorch's advice
]


def logged(log, label):
    return lambda module, *grads: log.append((label, [len(each) for each in grads], grads))


@pytest.mark.parametrize("input_needs_grad", [False, True])
def test_order_and_gradients(agree, input_needs_grad):
    def run(t):
        model, log = t.randomized(t.nn.Sequential(t.nn.Linear(4, 3), t.nn.Tanh(), t.nn.Linear(3, 2))), []
        for name, module in model.named_modules():
            module.register_full_backward_pre_hook(logged(log, f"before {name}"))
            module.register_full_backward_hook(logged(log, name))
        model[1].register_full_backward_hook(logged(log, "first"), prepend=True)
        model[1].register_full_backward_hook(logged(log, "removed")).remove()
        x = t.randn(8, 4, grad=input_needs_grad)
        (model(x) * model(x * 2)).sum().backward()
        with t.lib.no_grad():
            return log, model(x), x.grad, [each.grad for each in model.parameters()]

    agree(run)


def test_changed_gradients_and_their_derivatives(agree):
    def run(t):
        layer, x = t.randomized(t.nn.Linear(4, 4)), t.randn(8, 4, grad=True)
        layer.register_full_backward_pre_hook(lambda module, out: (out[0] * 3,))
        layer.register_full_backward_hook(lambda module, into, out: (into[0] + out[0],))
        layer.register_forward_hook(lambda module, args, out: out.tanh())
        y = layer(x) + x
        (first,) = t.gradients(y, [x], create_graph=True)
        return first, t.gradients(y, [layer.bias]), t.gradients(first, [layer.weight])

    agree(run)


def test_several_inputs_and_outputs(agree):
    Pair = collections.namedtuple("Pair", "product unused count")

    def run(t):
        class Mix(t.nn.Module):
            def forward(self, a, power, b, constant, *, shift):
                return Pair(a**power * b * constant + shift, a + 1, 7)

        layer, log = Mix(), []
        layer.register_full_backward_hook(logged(log, "mix"))
        a, b, shift = (t.randn(4, grad=True) for _ in range(3))
        layer(a, 2, b, t.randn(4), shift=shift).product.sum().backward()
        return log, shift.grad

    agree(run)


@pytest.mark.parametrize("register", ["register_backward_hook", "register_full_backward_hook"])
def test_guided_backpropagation_through_an_in_place_relu(agree, register):
    def run(t):
        relu, log, x = t.nn.ReLU(inplace=True), [], t.randn(8, grad=True)
        add = getattr(relu, register) if t.lib is gradpy else relu.register_backward_hook  # its full hooks refuse
        add(logged(log, "relu"))
        add(lambda module, into, out: (into[0].clamp(min=0),))
        kept, overwritten = x * 2, x * 3
        relu(overwritten)
        y = relu(kept) * t.randn(8) + overwritten * t.randn(8)
        return y, kept, t.gradients(y, [x]), log

    agree(run)


def test_a_copy_calls_its_hooks_with_itself():
    layer, seen = nn.Linear(2, 2), []
    layer.register_full_backward_hook(lambda module, *_: seen.append(module))
    twin = copy.deepcopy(layer)
    twin(gradpy.ones(2)).sum().backward()
    assert seen == [twin]


def test_hooks_leave_no_cycle_and_no_trace():
    layer, x = nn.Tanh(), gradpy.ones(2, requires_grad=True)
    gc.disable()
    try:
        with layer.register_full_backward_hook(lambda *_: None):
            node = weakref.ref(layer(x).grad_fn.next_functions[1][0])
        assert node() is None
    finally:
        gc.enable()
    assert layer(x).grad_fn.name() == "TanhBackward" and not layer._backward_hooks


@pytest.mark.parametrize(
    ("hook", "needs_grad"),
    [
        (lambda module, into, out: (*into, None), True),
        (lambda module, into, out: (into[0][:1],), True),
        (lambda module, into, out: out, False),
    ],
)
def test_errors(both_raise, hook, needs_grad):
    def run(t):
        layer = t.nn.Linear(4, 4)
        layer.register_full_backward_hook(hook)
        layer(t.randn(8, 4, grad=needs_grad)).sum().backward()

    assert both_raise(run)
