"""The backward pass of a compiled forward pass is replayed, and cannot be told from an eager one."""

import gc

import pytest

import gradpy
from gradpy import accelerator, nn


class Net(nn.Module):
    """One weight is used twice, and there are two results."""

    def __init__(self):
        super().__init__()
        self.first, self.norm, self.rnn = nn.Linear(4, 4), nn.LayerNorm(4), nn.GRU(4, 4)

    def forward(self, x):
        hidden = x + self.norm(self.first(x).tanh())
        return self.rnn(self.first(hidden).sigmoid())[0].exp() * 2, hidden


def replayed(compile):
    """Results of a call that has a plan."""
    model, x = compile(Net()), gradpy.randn(3, 4, requires_grad=True)
    for _ in range(3):
        model(x)[0].sum().backward()
    return model, x, *model(x)


def gradients(model, x):
    return [each.grad for each in (x, *model.parameters())]


def both_results(model, x, out, hidden):
    (out.square().sum() + hidden.sum()).backward()


def only_the_inner_result(model, x, out, hidden):
    hidden.backward(gradpy.randn(4, 3).T)


def twice(model, x, out, hidden):
    for retain in True, True, False:
        out.sum().backward(retain_graph=retain)
    with pytest.raises(RuntimeError, match="second time") as caught:
        out.sum().backward()
    return str(caught.value), [each and each.name() for each, _ in out.grad_fn.next_functions]


def all_inputs(model, x, out, hidden):
    return gradpy.autograd.grad(out.sum(), [x, *model.parameters()])


def one_input(model, x, out, hidden):
    return gradpy.autograd.grad(out.sum(), model.norm.bias)


def second_derivative(model, x, out, hidden):
    (slope,) = gradpy.autograd.grad(out.sum(), x, create_graph=True)
    (slope.square().sum() + out.sum()).backward()


def hooks(model, x, out, hidden):
    seen = []
    hidden.retain_grad()
    model.first.weight.register_hook(lambda grad: grad * 3)
    hidden.grad_fn.register_hook(lambda inputs, outputs: seen.extend(inputs))
    out.register_hook(lambda grad: grad * 2)
    out.sum().backward()
    return seen, hidden.grad


def the_graph(model, x, out, hidden):
    def names(node):
        return node and [node.name(), *(names(each) for each, _ in node.next_functions)]

    found = names(out.grad_fn)
    out.sum().backward()
    return found


def an_overwritten_weight(model, x, out, hidden):
    with gradpy.no_grad():
        model.first.weight.add_(1)
    with pytest.raises(RuntimeError, match="MatmulBackward saved") as caught:
        out.sum().backward()
    model.zero_grad()
    return str(caught.value)


def new_data(model, x, out, hidden):
    model.norm.weight.data = gradpy.randn(4)
    out.sum().backward()


def a_written_result(model, x, out, hidden):
    out.mul_(3).sum().backward()


USES = [
    both_results, only_the_inner_result, twice, all_inputs, one_input, second_derivative, hooks, the_graph,
    an_overwritten_weight, new_data, a_written_result,
]  # fmt: skip


@pytest.mark.parametrize(("place", "use"), [*(("cpu", each) for each in USES), ("gpu", both_results)])
def test_uses_of_the_graph(same_as_eager, place, use):
    def script(compile):
        model, x, *results = replayed(compile)
        return use(model, x, *results), gradients(model, x)

    with gradpy.device(place):
        assert same_as_eager(script)


def test_backward_calls_no_launcher(gpu, monkeypatch):
    model = gradpy.compile(nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 8), nn.LayerNorm(8)))
    x, upstream = gradpy.randn(3, 4), gradpy.randn(3, 8)
    for turn in range(5):
        if turn == 4:
            monkeypatch.setattr(type(gpu), "launch", None)
        model.zero_grad()
        model(x).backward(upstream)
    assert all(each.grad.shape == each.shape for each in model.parameters())


@pytest.mark.parametrize(("rows", "width"), [(512, 32), (8, 256), (128, 128)])
@pytest.mark.parametrize("accumulates", [False, True])
def test_the_peak_of_memory_stays_within_a_tenth_of_eagers(rows, width, accumulates):
    def peak(compile):
        gc.collect()
        start = accelerator.memory_allocated()
        model = compile(nn.Sequential(*(each for _ in range(8) for each in (nn.Linear(width, width), nn.Tanh()))))
        x = gradpy.randn(rows, width)
        accelerator.reset_peak_memory_stats()
        for _ in range(4):
            model.zero_grad(set_to_none=not accumulates)
            model(x).sum().backward()
        return accelerator.max_memory_allocated() - start

    assert peak(gradpy.compile) <= 1.1 * peak(lambda model: model)
