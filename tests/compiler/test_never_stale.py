"""A compiled function gives what the eager one would, whatever changes around it."""

import copy
import dataclasses
import itertools
import pickle
import random
import threading
import types
import warnings

import numpy as np
import pytest

import gradpy
from gradpy import nn, optim
from gradpy.compiler.compiled import MOST_PLANS
from gradpy.optim import lr_scheduler
from gradpy.utils.checkpoint import checkpoint

SCALE = 1.0


def network():
    return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.3), nn.Linear(8, 3))


def trained(compile, model, optimizer, after=lambda: None, steps=5):
    @compile
    def step(x):
        optimizer.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        norm = nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        after()
        return loss, norm

    for _ in range(steps):
        yield step(gradpy.randn(6, 4)), [each.grad for each in model.parameters()]
    yield model.state_dict(), optimizer.state_dict(), gradpy.rand(1)


def test_python_runs_only_while_capturing_and_each_call_is_one_step():
    calls, log, counts = 0, [], {"calls": 0}
    x = gradpy.zeros(2)

    @gradpy.compile
    def step():
        nonlocal calls
        calls += 1
        counts["calls"] += 1
        log.append("called")
        x.add_(1)

    for done in range(1, 5):
        step()
        assert x.tolist() == [done, done]
    assert (calls, log, counts) == (1, ["called"], {"calls": 1})


@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW", "Adamax", "NAdam", "RAdam", "RMSprop", "Adadelta", "Adagrad"])
def test_optimizers_with_a_scheduler_inside(same_as_eager, name):
    def script(compile):
        model = network()
        groups = [{"params": model[0].parameters(), "lr": 0.1}, {"params": model[4].parameters()}]
        optimizer = getattr(optim, name)(groups, lr=0.01, **({"momentum": 0.5} if name == "SGD" else {}))
        scheduler = lr_scheduler.OneCycleLR(optimizer, 0.1, 10, cycle_momentum=name in ("SGD", "Adam"))
        yield from trained(compile, model, optimizer, scheduler.step, steps=8)
        yield scheduler.last_epoch

    with gradpy.device("gpu" if name == "Adam" else "cpu"):
        assert same_as_eager(script) == 6


@pytest.mark.usefixtures("device")
class TestState:
    def test_plain_values_wherever_they_are(self, same_as_eager):
        @dataclasses.dataclass(slots=True)
        class Slotted:
            value: float = 1.0

        class Settings:
            shared = 1.0

            @property
            def doubled(self):
                return 2 * self.own

        def script(compile):
            global SCALE
            SCALE, Settings.shared, closed = 1.0, 1.0, 1.0
            slotted, settings, table, array = Slotted(), Settings(), {"a": [1.0]}, np.ones(2, np.float32)
            settings.own, options = 1.0, types.SimpleNamespace(power=1.0)

            def helper(x):
                return x * SCALE + getattr(options, "power", 0)

            @compile
            def function(x, given=1.0):
                x = helper(x) * closed * slotted.value * settings.shared * settings.doubled * table["a"][0] * given
                return x + gradpy.from_numpy(array)

            def twice(**kwargs):
                return [function(gradpy.ones(2), **kwargs) for _ in range(2)]

            yield twice()
            SCALE = 2.0
            yield twice()
            closed = 3.0
            yield twice()
            for owner, name in (slotted, "value"), (Settings, "shared"), (settings, "own"), (options, "power"):
                setattr(owner, name, 5.0)
                yield twice()
            table["a"][0] = 7.0
            yield twice()
            array[0] = 9
            yield twice(), twice(given=0.0), twice(given=-0.0), twice(given=2), twice(given=gradpy.ones(2))

        assert same_as_eager(script) == 13

    def test_state_that_the_function_does_not_name_costs_no_plan(self, same_as_eager):
        class Trainer(nn.Module):
            def __init__(self):
                super().__init__()
                self.layer, self.seen, self.history = nn.Linear(2, 2), 0, []

            def forward(self, x):
                return self.layer(x)

        def script(compile):
            model = Trainer()
            function = compile(lambda x: model(x))
            for _ in range(4):
                model.seen += 1
                model.history.append(function(gradpy.randn(2)))
            return model.history

        assert same_as_eager(script) == 3

    def test_rebinding_is_repeated(self, same_as_eager):
        def script(compile):
            cell, seen, total = nn.GRUCell(2, 3), {}, gradpy.zeros(())
            state = types.SimpleNamespace(hidden=gradpy.zeros(1, 3))
            cell.register_forward_hook(lambda module, args, out: seen.update(out=out.detach()))

            @compile
            def step(x):
                nonlocal total
                cell.train()
                state.hidden = cell(x, state.hidden).detach()
                total = total + state.hidden.sum()
                cell.bias_ih.data = cell.bias_ih.data * 0.5

            for _ in range(5):
                cell.eval()
                step(gradpy.randn(1, 2))
                yield state.hidden, seen["out"], total, cell.training, cell.bias_ih.detach()

        assert same_as_eager(script) == 3

    def test_gradients_accumulate_and_hooks_come_and_go(self, same_as_eager):
        def script(compile):
            w = gradpy.randn(3, requires_grad=True)
            step = compile(lambda x: (w * x).sum().backward())
            for turn in range(9):
                if turn == 3:
                    handle = w.register_hook(lambda grad: grad * 10)
                if turn == 6:
                    handle.remove()
                step(gradpy.randn(3))
                yield w.grad.clone()

        assert same_as_eager(script) >= 4

    def test_arguments_that_share_memory_or_start_elsewhere(self, same_as_eager):
        def script(compile):
            @compile
            def function(a, b):
                a.mul_(2)
                return a + b, b[1:], a[gradpy.tensor([1, 0])], gradpy.stack(list(b))

            data = gradpy.randn(40)
            for start in 0, 8, 3, 17:
                part = data[start : start + 8]
                results = function(part, gradpy.ones(8)), function(part, part), function(part, data[start + 1 :][:8])
                yield copy.deepcopy(results)
                assert results[1][1].data_ptr() == part[1:].data_ptr()
            yield data

        assert same_as_eager(script) == 9

    def test_an_overwritten_tensor_is_noticed_by_backward(self):
        x, w = gradpy.ones(2), gradpy.ones(2, requires_grad=True)
        write = gradpy.compile(lambda: x.mul_(2))
        for _ in range(2):
            loss = (w * x).sum()
            assert write() is x
            with pytest.raises(RuntimeError, match="modified by an inplace"):
                loss.backward()

    def test_generators_seeds_and_checkpoints(self, same_as_eager):
        def script(compile):
            own, model = gradpy.Generator().manual_seed(1), network()

            @compile
            def step(x):
                checkpoint(model, x).sum().backward()
                inner = gradpy.Generator().manual_seed(2)
                return gradpy.rand(2, generator=own), gradpy.rand(2, generator=inner), gradpy.randperm(5)

            for turn in range(5):
                gradpy.manual_seed(turn % 3)
                model.zero_grad()
                yield step(gradpy.randn(6, 4)), model[0].weight.grad

        assert same_as_eager(script) == 4

    def test_results_of_every_kind(self, same_as_eager):
        @dataclasses.dataclass
        class Result:
            value: gradpy.Tensor
            note: str

        def script(compile):
            @compile
            def function(batch):
                x = batch["x"].requires_grad_()
                normal = gradpy.distributions.Normal(x, x.exp())
                parts = {"max": x.max(0), "same": [x, x], "constant": gradpy.tensor([1, 2]), "host": x.detach().cpu()}
                return Result(x * 2, "text"), normal, parts

            for _ in range(3):
                result, normal, parts = function({"x": (x := gradpy.randn(3))})
                assert parts["same"][0] is parts["same"][1] is x
                parts["constant"] += 1
                (result.value.sum() + normal.log_prob(gradpy.ones(3)).sum() + parts["max"].values).backward()
                yield vars(result), parts, x.grad

        assert same_as_eager(script) == 2

    def test_methods_and_nesting(self, same_as_eager):
        def script(compile):
            inner = compile(lambda x: x * SCALE + 1)

            class Scaler:
                def __init__(self):
                    self.weight = gradpy.randn(2)

                @compile
                def apply(self, x):
                    return inner(x) * self.weight

            return [each.apply(gradpy.randn(2)) for each in [Scaler(), Scaler()] * 2]

        assert same_as_eager(script) == 3

    def test_a_returned_loss_has_been_differentiated(self):
        w = gradpy.ones(2, requires_grad=True)

        @gradpy.compile
        def step():
            w.grad = None
            (loss := (w * w).sum()).backward()
            return loss

        for _ in range(3):
            with pytest.raises(RuntimeError, match="second time"):
                step().backward()

    def test_an_error_leaves_it_usable(self):
        function = gradpy.compile(lambda x, index: x[index] * 2)
        x = gradpy.arange(3)
        with pytest.raises(IndexError):
            function(x, (0, 0))
        for _ in range(2):
            assert function(x, gradpy.tensor([1])).tolist() == [2]
            with pytest.raises(IndexError, match="index 7"):
                function(x, gradpy.tensor([7])).tolist()


class Cube(gradpy.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        ctx.square = x * x
        return ctx.square * x

    @staticmethod
    def backward(ctx, grad):
        return grad * (2 * ctx.square + ctx.saved_tensors[0] ** 2)


class TestModule:
    def test_outputs_and_gradients_of_calls_that_overlap(self, same_as_eager, device):
        def script(compile):
            before, model = nn.Linear(4, 4), compile(network())
            for _ in range(3):
                x = gradpy.randn(6, 4, requires_grad=True)
                first, second = model(before(x)), model(before(2 * x))
                (first * second).sum().backward()
                yield first, x.grad, [each.grad.clone() for each in (*model.parameters(), *before.parameters())]
            with gradpy.no_grad():
                yield [model.eval()(x) for _ in range(2)], model.training

        assert same_as_eager(script) >= 4

    def test_custom_functions_and_second_derivatives(self, same_as_eager):
        def script(compile):
            function = compile(lambda x: (Cube.apply(x).tanh(), x.sin()[1:]))
            for _ in range(3):
                x = gradpy.randn(3, requires_grad=True)
                cubed, part = function(x)
                (slope,) = gradpy.autograd.grad(part.sum(), x, create_graph=True)
                (cubed + slope).sum().backward()
                yield x.grad

        assert same_as_eager(script) == 2

    def test_it_stands_for_the_module(self):
        model = network()
        model.note = "kept"
        compiled = gradpy.compile(model, mode="reduce-overhead", fullgraph=True)
        assert isinstance(compiled, nn.Module) and compiled._orig_mod is model and compiled.note == "kept"
        assert dict(compiled.named_parameters()).keys() == dict(model.named_parameters()).keys()
        assert not compiled.eval().training and not model.training
        saved = network().state_dict()
        compiled.load_state_dict({f"_orig_mod.{key}": value for key, value in saved.items()})
        assert gradpy.equal(model[0].weight, saved["0.weight"])
        outer = nn.Sequential(compiled)
        outer.load_state_dict(nn.Sequential(model).state_dict())
        x = gradpy.randn(2, 4)
        for each in compiled, copy.deepcopy(compiled), pickle.loads(pickle.dumps(compiled)), outer:
            assert gradpy.equal(each(x), model(x))
        assert "matmul" in compiled.explain()

    def test_bad_arguments(self):
        with pytest.raises(TypeError, match="got int"):
            gradpy.compile(3)
        with pytest.raises(RuntimeError, match="unrecognized mode"):
            gradpy.compile(abs, mode="fast")
        with pytest.raises(RuntimeError, match="invalid backend 'indutcor'"):
            gradpy.compile(backend="indutcor")
        with pytest.raises(NotImplementedError, match="custom backend"):
            gradpy.compile(abs, backend=print)
        with pytest.raises(RuntimeError, match="fullgraph"):
            gradpy.compile(lambda x: x.item(), fullgraph=True)(gradpy.ones(1))


def test_reading_a_value_warns_once_with_its_line():
    @gradpy.compile
    def function(x):
        if x.sum() > 0:
            return x + 1
        return x - 1

    with pytest.warns(
        UserWarning, match=r"reads a tensor's value at .*test_never_stale.py:\d+: if x.sum\(\) > 0"
    ) as seen:
        results = [function(gradpy.full((size,), value))[0].item() for size in (1, 2) for value in (1.0, -1.0)]
    assert results == [2, -2, 2, -2]
    assert [(each.filename, each.lineno) for each in seen] == [
        (__file__, function.__wrapped__.__code__.co_firstlineno + 2)
    ]
    assert "runs eagerly" in function.explain()


def eager_cases():
    x, w, losses, numbers = gradpy.ones(2), gradpy.ones(2, requires_grad=True), [], itertools.count()
    generator, total, outside = np.random.default_rng(0), gradpy.zeros(2), w + w
    state, optimizer = types.SimpleNamespace(step=0), optim.SGD([w], lr=0.1)
    globals()["HIDDEN"] = gradpy.ones(2)

    def counted():
        state.step += 1
        return x * state.step

    def own_optimizer():
        w.grad = x.clone()
        optim.Adam([w], lr=0.1).step()
        return w.detach().clone()

    def own_schedule():
        w.grad = x.clone()
        optimizer.param_groups[0]["lr"] *= 0.9
        optimizer.step()
        return w.detach().clone()

    return {
        "from Python or NumPy": lambda: x * random.random() * np.random.rand(),
        "draws random numbers": lambda: x * generator.random(),
        "the iterator numbers": lambda: x * next(numbers),
        "appends tensors": lambda: losses.append(x * len(range(3))),
        "state.step keeps changing": counted,
        "in-place op on a tensor from outside": lambda: total.add_(w).detach().clone(),
        "ran before it was called": lambda: outside.sum().backward(retain_graph=True) or w.grad.clone(),
        "where capture cannot see": lambda: globals()["HIDDEN"].add_(1).clone(),
        "makes or extends an optimizer": own_optimizer,
        "keeps changing": own_schedule,
        "generator's state": gradpy.get_rng_state,
        "reads a tensor's value": lambda: (x * gradpy.randint(2, (2,))).nonzero(),
    }


@pytest.mark.parametrize("reason", eager_cases())
def test_what_cannot_be_replayed_runs_eagerly_and_says_why(same_as_eager, reason):
    def script(compile):
        random.seed(0)
        np.random.seed(0)
        function = compile(eager_cases()[reason])
        return [function() for _ in range(MOST_PLANS + 3)]

    with pytest.warns(UserWarning, match=reason) as seen:
        assert same_as_eager(script) == 0
    assert len(seen) == 1


def test_plans_are_bounded_and_a_steady_shape_is_replayed_again():
    function = gradpy.compile(lambda x: x + 1)
    with warnings.catch_warnings(action="ignore"):
        for size in [*range(1, 60), 70, 70, 70]:
            assert function(gradpy.zeros(size)).sum() == size
    assert len(function._plans) == MOST_PLANS and function._plans[0].replays


def test_threads_share_a_function_and_stay_out_of_a_capture():
    function, results = gradpy.compile(lambda x: (x * 2 + 1).sum()), {}

    def work(number):
        results[number] = {function(gradpy.full((4,), number) + 0).item() for _ in range(20)}

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for action in "start", "join":
        for each in threads:
            getattr(each, action)()
    assert results == {number: {8 * number + 4} for number in range(4)}


def test_anomaly_detection_runs_the_python():
    function = gradpy.compile(lambda x: x.sqrt().sum().backward())
    function(gradpy.ones(1, requires_grad=True))
    with gradpy.autograd.detect_anomaly(), pytest.raises(RuntimeError, match="sqrt"):
        function(gradpy.full((1,), -1.0, requires_grad=True))
