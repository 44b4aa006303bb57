"""The tables that hold a module's hooks, and the hooks of all modules."""

import contextlib
import copy
import pickle
from collections import OrderedDict
from pathlib import Path

import pytest

import gradpy
from gradpy import nn

pytestmark = pytest.mark.usefixtures("on_cpu")


def doubled(module, *arguments):
    return arguments[-1] * 2


def test_tables_hold_the_plain_functions(agree):
    def run(t):
        layer = t.nn.Identity()
        handles = [
            layer.register_forward_hook(doubled, with_kwargs=True, always_call=True),
            layer.register_forward_hook(print, prepend=True),
            layer.register_forward_pre_hook(doubled, with_kwargs=True),
            layer.register_full_backward_hook(doubled),
            layer.register_full_backward_pre_hook(doubled),
            layer.register_state_dict_pre_hook(doubled),
            layer.register_state_dict_post_hook(doubled),
            layer.register_load_state_dict_post_hook(doubled),
        ]
        ids = [each.id for each in handles]

        def tables():
            found = sorted((name, each) for name, each in vars(layer).items() if isinstance(each, OrderedDict))
            return [(name, [(ids.index(key), hook) for key, hook in each.items()]) for name, each in found]

        before = tables()
        for each in handles:
            each.remove()
        return before, tables()

    agree(run)


def test_tables_can_be_edited_and_replaced(agree):
    def run(t):
        layer, results = t.nn.Identity(), []
        results.append(layer(1))
        layer._forward_hooks["mine"] = doubled
        results.append(layer(1))
        layer._forward_pre_hooks = OrderedDict({0: lambda module, args: args[0] + 5})
        results.append(layer(1))
        del layer._forward_hooks["mine"]
        results.append(layer(1))
        vars(layer)["_forward_pre_hooks"] = {}
        layer._backward_hooks[0] = lambda module, inputs, outputs: (inputs[0] * 3,)
        layer._is_full_backward_hook = True
        return results, t.gradients(layer(x := t.randn(2, grad=True)), x)

    agree(run)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
@pytest.mark.parametrize(
    "write",
    [
        lambda layer: layer._forward_hooks.update({0: doubled}),
        lambda layer: layer._forward_hooks.setdefault(0, doubled),
        lambda layer: layer._forward_hooks.__ior__({0: doubled}),
        lambda layer: setattr(layer, "_forward_hooks", OrderedDict()) or layer._forward_hooks.update({0: doubled}),
    ],
)
def test_every_way_to_write_a_first_hook(write, duplicate, monkeypatch):
    monkeypatch.setattr(nn.modules.hooks, "may_have_global_hooks", [])  # another test may have raised it
    layer = duplicate(nn.Identity())
    assert layer(1) == 1
    write(layer)
    assert layer(1) == duplicate(layer)(1) == 2


def test_load_hooks_are_called_without_the_module(agree):
    def run(t):
        layer, seen = t.nn.Identity(), []
        layer.register_load_state_dict_pre_hook(lambda module, *rest: seen.append((module is layer, len(rest))))
        layer._load_state_dict_pre_hooks["mine"] = lambda *rest: seen.append(len(rest))
        layer.load_state_dict({})
        copy.deepcopy(layer).load_state_dict({})
        return seen

    agree(run)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_handle_that_is_copied_with_its_module_serves_the_copy(agree, duplicate):
    def run(t):
        layer = t.nn.Identity()
        twin, handle = duplicate((layer, layer.register_forward_hook(doubled, with_kwargs=True)))
        before = twin(1)
        handle.remove()
        return before, twin(1), layer(1), len(twin._forward_hooks_with_kwargs)

    agree(run)


def test_a_new_hook_does_not_take_the_id_of_an_unpickled_one():
    layer = nn.Identity()
    last = layer.register_forward_hook(doubled).id
    layer._forward_hooks.update({last + 1: doubled, last + 2: doubled})
    layer.register_forward_hook(doubled)
    assert layer(1) == 16


@pytest.mark.parametrize("own_setstate", [False, True])
def test_a_module_pickled_by_the_first_release_runs_its_hooks(own_setstate, monkeypatch):
    seen = []

    class Loader(pickle.Unpickler):
        def find_class(self, module, name):
            if module == "__main__":
                return lambda *args: seen.append((name, len(args)))
            return super().find_class(module, name)

    if own_setstate:
        monkeypatch.setattr(nn.Tanh, "__setstate__", lambda self, state: vars(self).update(state))
    with Path(__file__).with_name("hooked_modules_0.1.0.pickle").open("rb") as file:
        model, handle = Loader(file).load()
    assert own_setstate or callable(model[0]._forward_hooks[handle.id])
    model(gradpy.ones((), requires_grad=True)).backward()
    model.load_state_dict({})
    assert seen == [("before", 3), ("after", 4), ("plain", 3), ("backward", 3), ("loading", 8), ("loading", 7)]
    handle.remove()
    seen.clear()
    with pytest.raises(TypeError):
        model[0]()
    assert seen == [("before", 3), ("after", 4)] and len(model[0]._forward_hooks) == 1


def test_global_hooks_run_before_a_modules_own(agree):
    def run(t):
        hooks, layer, seen = t.nn.modules.module, t.nn.Tanh(), []

        def noting(name, result=lambda *_: None):
            return lambda module, *args: (seen.append((name, len(args))), result(*args))[1]

        for kind in "forward_pre", "forward", "full_backward_pre", "full_backward":
            getattr(layer, f"register_{kind}_hook")(noting(kind))
        with (
            hooks.register_module_forward_pre_hook(noting("a", lambda args: args[0] + 1)),
            hooks.register_module_forward_hook(noting("b", lambda args, output: output * 2)),
            hooks.register_module_forward_hook(noting("c"), with_kwargs=True),
            hooks.register_module_full_backward_pre_hook(noting("d", lambda grads: (grads[0] * 3,))),
            hooks.register_module_full_backward_hook(noting("e", lambda grads, _: (grads[0] + 1,))),
        ):
            x = t.randn(3, grad=True)
            results = [(y := each(x), t.gradients(y, x)) for each in (layer, t.nn.Sigmoid())]
            seen.append(len(hooks._global_forward_hooks))
        return results, layer(x), seen, len(hooks._global_forward_hooks)

    agree(run)


def test_a_global_hook_may_run_after_an_error(agree):
    def run(t):
        seen, register = [], t.nn.modules.module.register_module_forward_hook
        with (
            register(lambda *args: seen.append("plain")),
            register(lambda *args: seen.append(args[-1]), always_call=True),
            contextlib.suppress(NotImplementedError),
        ):
            t.nn.Module()(1)
        return seen

    agree(run)


def test_registration_hooks_see_and_replace_members(agree):
    def run(t):
        hooks, seen = t.nn.modules.module, []

        def replacing(kind, replace):
            def hook(module, name, value):
                seen.append((kind, name, value is None))
                return None if value is None else replace(value)

            return getattr(hooks, f"register_module_{kind}_registration_hook")(hook)

        with (
            replacing("parameter", lambda value: t.nn.Parameter(value.detach() + 1)),
            replacing("buffer", lambda value: value + 1),
            replacing("module", lambda value: t.nn.Tanh()),
        ):
            model = t.nn.Module()
            model.a = t.nn.Parameter(t.randn(1))
            model.register_parameter("b", None)
            model.register_buffer("c", None)
            model.c = t.randn(1)
            model.d = t.nn.Buffer(t.randn(1))
            model.e = t.nn.ReLU()
            model.add_module("f", None)
        return seen, model.state_dict(), type(model.e).__name__

    agree(run)
