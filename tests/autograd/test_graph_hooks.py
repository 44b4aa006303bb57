"""The hooks of nodes, of accumulation and of saved tensors. PyTorch runs each program too."""

import pytest
import torch

import gradpy


def values(grads):
    return [None if each is None else each.tolist() for each in grads]


def the_order_of_hooks(t):
    x, seen = t.ones(1, requires_grad=True), []
    y = x * 2
    leaf = y.grad_fn.next_functions[0][0]
    leaf.register_hook(lambda inputs, outputs: seen.append(("leaf after", values(inputs), values(outputs))))
    leaf.register_prehook(lambda outputs: (outputs[0] + 100,))
    x.register_post_accumulate_grad_hook(lambda p: seen.append(("accumulated", p is x, p.grad.tolist())))
    x.register_hook(lambda grad: seen.append(("x", grad.tolist())))
    y.grad_fn.register_hook(lambda inputs, outputs: seen.append(("after", values(inputs), values(outputs))))
    y.grad_fn.register_prehook(lambda outputs: (outputs[0] * 3,))
    y.register_hook(lambda grad: grad * 5)
    y.backward(retain_graph=True)
    y.backward(inputs=[x], retain_graph=True)
    return seen, leaf.variable is x, t.autograd.grad(y, x)[0].tolist(), len(seen)


def a_node_hook_replaces_gradients_until_it_is_removed(t):
    a, b = t.ones(2, requires_grad=True), t.ones(1, requires_grad=True)
    y = a * b
    handle = y.grad_fn.register_hook(lambda inputs, outputs: (None, inputs[1] * 10))
    y.sum().backward(retain_graph=True)
    first = values([a.grad, b.grad])
    handle.remove()
    y.sum().backward()
    return first, values([a.grad, b.grad])


def bad_hooks_raise(t):
    x = t.ones(1, requires_grad=True)
    with pytest.raises(RuntimeError):
        (x * 2).register_post_accumulate_grad_hook(print)
    y = x * x
    y.grad_fn.register_hook(lambda inputs, outputs: inputs[:1])
    with pytest.raises(RuntimeError, match="incorrect number"):
        y.backward()
    return x.grad


def an_optimizer_steps_in_backward(t):
    p = t.nn.Parameter(t.ones(2))
    optimizer = t.optim.SGD([p], lr=0.5)
    p.register_post_accumulate_grad_hook(lambda _: (optimizer.step(), optimizer.zero_grad())[1])
    (p.exp().log() + p).sum().backward()
    return [round(each, 5) for each in p.tolist()], p.grad


def saved_tensors_are_packed_and_unpacked(t):
    x, packed = t.tensor([1.0, 2.0], requires_grad=True), []

    def pack(tensor):
        packed.append(tensor.tolist())
        return tensor.detach() * 10

    with t.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        with t.autograd.graph.save_on_cpu():
            y = x.relu()
        z = y * x + 1
    (first,) = t.autograd.grad(z.sum(), x, create_graph=True)
    return packed, first.tolist(), t.autograd.grad(first.sum(), x)[0].tolist()


def a_function_saves_through_the_hooks(t):
    class Square(t.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx, grad):
            return 2 * ctx.saved_tensors[0] * grad

    x = t.tensor(3.0, requires_grad=True)
    with t.autograd.graph.saved_tensors_hooks(lambda x: x.item(), lambda number: t.tensor(-number)):
        y = Square.apply(x)
    y.backward()
    with pytest.raises(RuntimeError, match="second time"):
        y.backward()
    return x.grad.item()


@pytest.mark.parametrize(
    "program",
    [
        the_order_of_hooks,
        a_node_hook_replaces_gradients_until_it_is_removed,
        bad_hooks_raise,
        an_optimizer_steps_in_backward,
        saved_tensors_are_packed_and_unpacked,
        a_function_saves_through_the_hooks,
    ],
)
def test_as_in_pytorch(program, device):
    assert program(gradpy) == program(torch)


def test_save_on_cpu_frees_the_gpu():
    x = gradpy.ones(1 << 16, requires_grad=True)
    before = gradpy.cuda.memory_allocated()
    with gradpy.autograd.graph.save_on_cpu():
        y = x.exp().sin().exp().sum()
    assert gradpy.cuda.memory_allocated() - before < x.nbytes and y.requires_grad


def test_a_compiled_step_runs_a_hook_that_was_added_later():
    p = gradpy.nn.Parameter(gradpy.ones(1))

    @gradpy.compile
    def step():
        p.grad = None
        (p * 2).sum().backward()

    for _ in range(3):
        step()
    p.register_post_accumulate_grad_hook(lambda p: setattr(p, "grad", p.grad * 5))
    for _ in range(3):
        step()
        assert p.grad.item() == 10


def test_a_replay_counts_its_writes_to_a_tensor_with_new_data():
    p = gradpy.nn.Parameter(gradpy.ones(1))
    p.data = gradpy.ones(1)
    step = gradpy.compile(lambda: p.detach().add_(1))
    for _ in range(3):
        y = p * p
        step()
        with pytest.raises(RuntimeError, match="inplace"):
            y.backward()
    assert step._plans[0].replays
