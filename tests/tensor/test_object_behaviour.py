"""Tensors as Python objects. Each program runs in PyTorch too, which supplies the right value or exception."""

import copy
import multiprocessing
import pickle

import numpy as np
import pytest
import torch

import gradpy

PROGRAMS = []
program = PROGRAMS.append


def names(*values):
    return [type(each).__name__ for each in values]


def subclass_of(t):
    return type("Sub", (t.Tensor,), {})


@program
def ops_keep_the_class(t):
    x, plain = t.ones(2, 2).as_subclass(subclass_of(t)), t.ones(2, 2)
    made = [x + 1, 2 * x, plain - x, x[0], x.T, x.data, x.detach(), t.cat([plain, x]), t.zeros_like(x), x.new_ones(1)]
    made += [x.max(0).values, *x.split(1), next(iter(x)), t.nn.functional.relu(x), t.add(plain, other=x), x.long()]
    return names(*made, x.size(), x.shape, x.tolist(), t.tensor(x), copy.copy(x), x.add_(1))


@program
def the_deeper_subclass_wins_and_strangers_do_not_mix(t):
    parent = subclass_of(t)
    child, stranger = type("Child", (parent,), {}), subclass_of(t)
    with pytest.raises(TypeError):
        t.add(parent([1.0]), stranger([1.0]))
    return names(parent([1.0]) + child([1.0]), child([1.0]) * parent([1.0]))


@program
def a_subclass_built_in_new(t):
    class Unit(t.Tensor):
        def __new__(cls, values, unit):
            made = super().__new__(cls, values)
            made.unit = unit
            return made

    x = Unit([1.0, 2.0], "m")
    return x.tolist(), vars(x), repr(x), vars(copy.copy(x))


@program
def as_subclass_keeps_memory_and_history(t):
    x = t.ones(2, requires_grad=True)
    doubled = x * 2
    y = doubled.as_subclass(subclass_of(t))
    y.mul_(3).sum().backward()
    return x.grad.tolist(), doubled.tolist(), names(x.grad)


@program
def parameters_give_plain_tensors(t):
    class Marked(t.nn.Parameter):
        def __new__(cls, data, mark):
            made = t.Tensor._make_subclass(cls, data, True)
            made.mark = mark
            return made

    p = Marked(t.ones(2), 3)
    (p * p.mark).sum().backward()
    return names(p, p * 2, p.data, p.detach(), p.grad), vars(p), p.grad.tolist(), p.is_leaf


@program
def a_parameter_of_a_subclass_keeps_it(t):
    model = t.nn.Module()
    model.w = t.nn.Parameter(t.ones(2).as_subclass(subclass_of(t)))
    return names(model.w, model.w * 2), isinstance(model.w, t.nn.Parameter), list(model.state_dict())


@program
def a_function_keeps_classes_and_saves_the_object(t):
    class Twice(t.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * 2

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensors[0].factor

    p = t.nn.Parameter(t.ones(1))
    p.factor = 7
    Twice.apply(p).backward()
    return p.grad.tolist(), names(Twice.apply(p.as_subclass(subclass_of(t))))


@program
def deep_copies_keep_views_and_ties(t):
    whole, p = t.arange(6.0), t.nn.Parameter(t.ones(2))
    p.grad = t.ones(2)
    a, b, one, same = copy.deepcopy([whole, whole.view(2, 3).t()[1:], p, p])
    a.mul_(10)
    return b.tolist(), b.stride(), b.storage_offset(), whole.tolist(), one is same, one.grad, one.requires_grad


@program
def a_deep_copy_of_a_plain_leaf_keeps_its_gradient(t):
    x = t.ones(2, requires_grad=True)
    x.grad, x.note = t.full((2,), 3.0), [1]
    y = copy.deepcopy(x)
    x.grad.zero_()
    return y.grad.tolist(), y.note, y.note is x.note


@program
def a_shallow_copy_is_a_leaf_on_the_same_memory(t):
    x = t.ones(2, requires_grad=True) * 2
    y = copy.copy(x)
    y.detach().add_(1)
    return x.tolist(), y.is_leaf, y.requires_grad


@program
def new_data_has_its_own_version(t):
    p, v = t.nn.Parameter(t.ones(1)), t.full((1,), 5.0)
    p.data = v
    y = p * p
    v.add_(1)
    p.data.add_(1)
    y.backward(retain_graph=True)
    p.detach()[0] = 1
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()
    return p.grad.tolist(), p._version, v._version


@program
def a_swap_before_backward_is_seen_where_the_tensor_itself_was_saved(t):
    grads = []
    for op in t.mul, t.nn.functional.linear, t.mm, lambda x, w: t.conv1d(x[None], w[None]):
        for trained in False, True:
            x, w = t.ones(1, 1, requires_grad=True), t.nn.Parameter(t.ones(1, 1), trained)
            y = op(x, w)
            w.data = t.full((1, 1), 0.25)
            y.sum().backward()
            grads.append(x.grad.item())
    return grads


@program
def a_swap_of_a_layers_weight_is_seen(t):
    grads = []
    for layer in t.nn.Conv1d(2, 1, 1), t.nn.BatchNorm1d(2), t.nn.GroupNorm(1, 2), t.nn.PReLU(2):
        t.nn.init.ones_(layer.weight)
        x = t.tensor([[[-1.0, 2.0, 4.0], [0.0, -3.0, 1.0]]], requires_grad=True)
        y = layer(x)
        layer.weight.data = layer.weight.data * 5
        y[0, 0, 0].backward()
        grads.append(round(x.grad[0, 0, 0].item(), 3))
    return grads


@program
def earlier_views_still_notice_writes_after_new_data(t):
    for swaps in 1, 2:
        p, x = t.nn.Parameter(t.ones(1, 1)), t.ones(1, 1, requires_grad=True)
        y, old = x @ p.t(), p.data
        for each in [t.zeros(1, 1), old][-swaps:]:
            p.data = each
        p.detach().add_(1)
        with pytest.raises(RuntimeError, match="inplace"):
            y.backward()
    return p._version


@program
def each_parameter_is_copied_into_memory_of_its_own(t):
    flat = t.zeros(4)
    whole, part = copy.deepcopy([t.nn.Parameter(flat), t.nn.Parameter(flat[2:])])
    whole.data.add_(1)
    return part.tolist(), part.untyped_storage().nbytes(), t.empty(0).data_ptr()


@program
def a_subclass_passes_through_layers_and_loaders(t):
    x = t.ones(1, 2, device="cpu").as_subclass(subclass_of(t))
    return names(t.utils.data.default_collate([x, x]), t.nn.Linear(2, 2)(x))


@program
def a_write_after_a_swap_is_noticed(t):
    w = t.nn.Parameter(t.ones(1))
    y = w * w
    w.data = t.zeros(1)
    w.detach().add_(1)
    y.backward()


@program
def storages(t):
    x = t.arange(6, dtype=t.int32)[2:]
    raw, typed = x.untyped_storage(), x.storage()
    typed[0] = 9
    sizes = raw.nbytes(), len(raw), raw.element_size(), typed.size(), typed.element_size()
    return (
        sizes,
        raw.tolist()[:5],
        typed.tolist(),
        x.data_ptr() - raw.data_ptr(),
        raw.clone().data_ptr() == raw.data_ptr(),
    )


@program
def set_(t):
    source, a, b, c = t.arange(6.0), t.empty(0), t.empty(0), t.ones(3)
    a.set_(source[1:3]), b.set_(source.untyped_storage(), 1, (2, 2), (1, 2)), c.set_()
    source.neg_()
    return a.tolist(), b.tolist(), c.shape[0], a.is_set_to(source[1:3]), t.empty(0).set_(source.storage()).tolist()


@program
def set_refuses_another_dtype(t):
    t.ones(2).set_(t.ones(2, dtype=t.int64))


@program
def asarray(t):
    values, x = np.zeros(2, "float32"), t.ones(2)
    shared, copied = t.asarray(values, device="cpu"), t.asarray(values, copy=True)
    values[0] = 7
    with pytest.raises(ValueError):
        t.asarray([1], copy=False)
    with pytest.raises(ValueError):
        t.asarray(x, dtype=t.int64, copy=False)
    from_bytes = t.asarray(bytearray([1, 2]), dtype=t.uint8).tolist()
    return shared.tolist(), copied.tolist(), t.asarray(x).data_ptr() == x.data_ptr(), t.asarray(2).tolist(), from_bytes


@program
def dlpack(t):
    x = t.zeros(2, 3, device="cpu")
    np.from_dlpack(x.t())[1, 0] = 1
    t.from_dlpack(x.numpy())[1, 1] = 2
    t.utils.dlpack.from_dlpack(t.utils.dlpack.to_dlpack(x))[1, 2] = 3
    torch.from_dlpack(x)[0, 0] = 4
    with pytest.raises(BufferError):
        np.from_dlpack(t.ones(1, device="cpu", requires_grad=True))
    return x.tolist(), x.data_ptr() == x.numpy().ctypes.data


@program
def shared_memory_holds_for_views_and_pickles_as_a_copy(t):
    x = t.zeros(4, device="cpu")
    view, before = x[1:], x.is_shared()
    x.share_memory_().add_(1)
    again = pickle.loads(pickle.dumps(view)).add_(1)
    return before, view.is_shared(), view.tolist(), again.tolist(), again.is_shared()


@program
def moves_and_copies_keep_the_order_in_memory(t):
    x = t.ones(2, 3, 4, 6, device="cpu").permute(0, 3, 1, 2)
    moved = x.to(t.ones(1).device)
    F = t.nn.functional
    results = moved, moved.cpu(), moved[:, ::2] * 2, F.layer_norm(moved, (4,)), F.instance_norm(moved)
    results += F.batch_norm(moved, None, None, training=True), F.batch_norm(moved.mT, None, None, training=True)
    return [each.stride() for each in (*results, F.group_norm(moved, 2), F.group_norm(moved.mT, 2))]


def outcome(function, lib):
    try:
        return function(lib)
    except (RuntimeError, TypeError) as error:
        return type(error)


@pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch's
@pytest.mark.parametrize("function", PROGRAMS, ids=lambda each: each.__name__)
def test_as_in_pytorch(function, device):
    want = outcome(function, torch)
    assert (outcome(function, gradpy) if isinstance(want, type) else function(gradpy)) == want
    assert isinstance(want, type) == (
        function.__name__ in ("a_write_after_a_swap_is_noticed", "set_refuses_another_dtype")
    )


class Slotted(gradpy.Tensor):
    __slots__ = ("unit",)


class Forgetful(gradpy.Tensor):
    def __getstate__(self):
        return {"kept": self.kept}


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_have_a_subclasss_own_state(copied):
    x, y = Slotted([1.0]), Forgetful([1.0])
    x.unit, x.note, y.kept, y.dropped = "m", 1, 2, lambda: None
    assert (copied(x).unit, vars(copied(x)), vars(copied(y))) == ("m", {"note": 1}, {"kept": 2})


def add_one(x):
    x.add_(1)


def test_another_process_writes_to_shared_memory():

    x = gradpy.zeros(4, device="cpu").share_memory_()
    child = multiprocessing.get_context("spawn").Process(target=add_one, args=(x[1::2],))
    child.start()
    child.join()
    assert x.tolist() == [0, 1, 0, 1]


def test_a_gpu_tensor_is_exported_only_as_a_copy():
    x = gradpy.arange(2.0)
    with pytest.raises(BufferError, match="cpu"):
        np.from_dlpack(x)
    assert np.from_dlpack(x, device="cpu").tolist() == [0, 1]


def test_no_tensor_is_pinned_or_tied_to_a_stream_or_a_mode():
    with gradpy.inference_mode():
        x = gradpy.ones(1)
    assert (x.is_pinned(), x.is_inference(), x.record_stream(gradpy.cuda.Stream())) == (False, False, None)


@pytest.mark.parametrize("size", [5, 70_000])
def test_a_slice_of_a_files_storage_is_a_private_copy(tmp_path, size):
    (path := tmp_path / "bytes").write_bytes(data := bytes(range(256)) * 300)
    storage = gradpy.UntypedStorage.from_file(path, False, len(data))
    part = gradpy.asarray(storage[3 : 3 + size], dtype=gradpy.uint8)
    assert bytes(part.tolist()) == data[3 : 3 + size]
    assert not part.zero_().any() and path.read_bytes() == data
