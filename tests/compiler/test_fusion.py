"""What a plan launches, and the memory that it takes."""

import gc

import numpy as np
import pytest

import gradpy
import gradpy.nn.functional as F
from gradpy import accelerator, nn
from gradpy.backends.base import Backend, Fused
from gradpy.compiler import steps

FAMILIES = {"own": {}, "small hardware": {"software": False, "subgroup": 1, "bindings": 8}}


def training_step(kind):
    if kind == "mlp":
        layers = [nn.Flatten(), nn.Linear(784, 128), nn.Sigmoid(), nn.Linear(128, 64), nn.Sigmoid(), nn.Linear(64, 10)]
    else:
        layers = [nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(676, 10)]
    model = nn.Sequential(*layers, nn.LogSoftmax(1))
    optimizer = gradpy.optim.Adam(model.parameters())

    def step(x, y):
        optimizer.zero_grad()
        loss = F.nll_loss(model(x), y)
        loss.backward()
        nn.utils.clip_grad_value_(model.parameters(), 1.0)
        optimizer.step()
        return loss

    return step, gradpy.randn(64, 1, 28, 28), gradpy.randint(10, (64,))


def test_every_primitive_is_recorded():
    primitives = {name for each in (Backend, Fused) for name, x in vars(each).items() if callable(x) and name[0] != "_"}
    assert primitives == {
        *steps.WRITES,
        *steps.CREATES,
        "empty",
        "download",
        "pointwise_each",
        "side_by_side",
        "can_bind",
        "can_resample",
        "can_normalize",
        "can_attend",
        "steps_at_once",
    }


@pytest.mark.parametrize("right", [(16,), (16, 8)])
def test_a_product_and_a_pointwise_chain(launches, right):
    m, x = gradpy.randn(16, 16), gradpy.randn(right)
    assert launches(gradpy.compile(lambda y: 2 * (m @ x) + y * y + 1), gradpy.randn(right)) == 1


@pytest.mark.parametrize("shape", [(), (1001,), (64, 64)])
def test_a_gradient_and_its_update(launches, shape):
    x = gradpy.randn(shape, requires_grad=True)

    @gradpy.compile
    def step():
        loss = (x.sin() ** 2 + 3 * x.sin()).sum()
        loss.backward()
        with gradpy.no_grad():
            x.sub_(0.1 * x.grad)
        x.grad = None
        return loss

    assert launches(step) <= 2


@pytest.mark.usefixtures("many_bindings")
def test_the_whole_step_of_the_mlp(launches):
    step, x, y = training_step("mlp")
    assert launches(gradpy.compile(step), x, y) <= 20


def test_results_that_nobody_reads_are_dropped(launches):
    def function(x):
        (x @ x).softmax(0).sort()
        overwritten = x.cumsum(0)
        return overwritten.copy_(x + 1)

    assert launches(gradpy.compile(function), gradpy.randn(4, 4)) == 1


def test_chains_fuse_through_views(launches):
    def function(x, bias):
        return ((x.relu().view(6, 4) + bias).T * 2).exp() > 1

    assert launches(gradpy.compile(function), gradpy.randn(2, 3, 4), gradpy.randn(4)) == 1


def test_a_very_long_chain_is_cut_into_kernels_of_bounded_size(same_as_eager):
    def function(x):
        for i in range(400):
            x = x * 0.5 + i
        return x

    def script(compile):
        compiled = compile(function)
        return [compiled(gradpy.randn(3)) for _ in range(2)]

    with gradpy.device("cpu"):
        assert same_as_eager(script)


@pytest.mark.parametrize("clip", ["value", "norm"])
@pytest.mark.usefixtures("many_bindings")
def test_eager_clipping_and_updates_take_many_parameters_a_launch(launches, clip):
    model = nn.Sequential(*(nn.Linear(40, 40) for _ in range(12)))
    model(gradpy.randn(2, 40)).sum().backward()
    assert launches(getattr(nn.utils, f"clip_grad_{clip}_"), list(model.parameters()), 1.0) <= (
        3 if clip == "value" else 10
    )
    assert launches(gradpy.optim.Adam(model.parameters()).step) <= 4


EPILOGUES = {
    "bias and activation": lambda x, w, k: F.relu(x.flatten(1) @ w + w[0]),
    "in place": lambda x, w, k: F.conv2d(x, k, k[:, 0, 0, 0], padding=1).relu_(),
    "residual": lambda x, w, k: (F.conv2d(x, k, padding=1) + x).sigmoid(),
    "by channel": lambda x, w, k: F.conv2d(x, k) * k[:, :1, :1, 0] > 0.5,
    "product kept": lambda x, w, k: [y := x.flatten(1) @ w, y.T * 2],
    "split sum": lambda x, w, k: (x.repeat(1, 8, 1, 1).flatten(1) @ w.repeat(8, 1)).abs(),
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("name", EPILOGUES)
def test_epilogues(same_as_eager, limited, family, name):
    def script(compile):
        function = compile(EPILOGUES[name])
        for _ in range(2):
            yield function(gradpy.randn(5, 4, 6, 8), gradpy.randn(192, 24), gradpy.randn(4, 4, 3, 3))
        assert not hasattr(function, "explain") or "fused(matmul" in function.explain().replace(
            "conv_forward", "matmul"
        )

    with limited(**FAMILIES[family]):
        assert same_as_eager(script)


# Each with its launches, where the adapter has bindings to spare.
AROUND_REDUCTIONS = {
    "mean squared error": (lambda x, y: (x - y).square().mean().sqrt(), 1),
    "terms kept": (lambda x, y: [terms := (x * y[0]).tanh(), terms.sum(0) * 2], 1),
    "transposed": (lambda x, y: (x.T * 3 + y.T).amax(1) > 0, 1),
    "in two passes": (
        lambda x, y: (x[:, None, :, None] * y[:, None, :].repeat(1, 2, 1)[..., :1, :]).exp().sum() + 1,
        None,
    ),
    "odd rows": (lambda x, y: (x.flatten()[:391] * y.flatten()[:200, None]).sum(1).neg(), None),
    "sixteen bits": (lambda x, y: (x.half() * y.half()).sum(1).exp(), 2),
    "norm": (lambda x, y: F.layer_norm(x, (24,)).relu() + y, 1),
    "softmax": (lambda x, y: x.softmax(1) * (y > 0), 1),
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("name", AROUND_REDUCTIONS)
def test_pointwise_work_around_a_reduction(same_as_eager, limited, launches, family, name):
    function, count = AROUND_REDUCTIONS[name]

    def script(compile):
        compiled = compile(function)
        return [compiled(gradpy.randn(20, 24), gradpy.randn(20, 24)) for _ in range(2)]

    with limited(**FAMILIES[family]):
        assert same_as_eager(script)
        assert count in (None, launches(gradpy.compile(function), gradpy.randn(20, 24), gradpy.randn(20, 24)))


@pytest.mark.parametrize("kind", ["mlp", "cnn"])
def test_no_more_memory_than_eager_and_none_left_behind(kind):
    def peak(compile):
        gc.collect()
        start = accelerator.memory_allocated()
        step, x, y = training_step(kind)
        step = compile(step)
        accelerator.reset_peak_memory_stats()
        for _ in range(4):
            step(x, y)
        used = accelerator.max_memory_allocated() - start, accelerator.memory_allocated() - start
        gc.disable()
        del step, x, y
        left = accelerator.memory_allocated() - start
        gc.enable()
        assert left == 0
        return np.array(used)

    assert (peak(gradpy.compile) <= peak(lambda step: step) * np.array([1.03, 1])).all()  # small sums wait for others


def test_temporaries_share_memory():
    @gradpy.compile
    def function(x):
        for _ in range(10):
            x = x.softmax(0)
        return x

    x = gradpy.randn(256, 256)
    function(x)
    accelerator.reset_peak_memory_stats()
    start = accelerator.memory_allocated()
    function(x)
    assert accelerator.max_memory_allocated() - start == 2 * x.nbytes


def test_new_shapes_compile_no_new_kernels(gpu):
    function = gradpy.compile(lambda x: (x * 2 + 1).relu() - x)
    for size in 8, 8, 16, 16, 24:
        function(gradpy.ones(size))
    compiled = gpu.driver.pipeline.cache_info().misses
    function(gradpy.ones(24))
    assert gpu.driver.pipeline.cache_info().misses == compiled


@pytest.mark.usefixtures("many_bindings")
def test_explain_and_draw():
    step, x, y = training_step("mlp")
    step = gradpy.compile(step)
    assert "no plan yet" in step.explain()
    with pytest.raises(RuntimeError, match="no plan"):
        gradpy.draw(step)
    for _ in range(3):
        step(x, y)
    text = step.explain()
    for expected in "fused(matmul, sigmoid)", "model.1.weight [128, 784]", "adam) for 6 tensors", "KiB at the peak":
        assert expected in text
    assert gradpy.draw(step).source.count("subgraph cluster") == text.count("fused(")


def test_names_in_a_drawn_plan_stay_text():
    name = '"]; <b>{x|y}</b> \\N &amp;'
    weights = {name: gradpy.ones(2)}
    function = gradpy.compile(lambda: weights[name] * 2 + 1)
    function()
    assert "&lt;b&gt;{x|y}&lt;/b&gt; \\N &amp;amp;" in gradpy.draw(function).pipe(format="svg").decode()
