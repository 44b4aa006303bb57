"""3-D layers, `grid_sample` and lazy layers against PyTorch."""

import copy

import pytest

import gradpy
from gradpy import nn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LAYERS = [
    "Conv3d(2, 3, 3, padding=1)",
    "Conv3d(2, 4, (2, 1, 3), (2, 1, 2), (2, 0, 1), (2, 1, 1), groups=2, bias=False)",
    "Conv3d(2, 2, 2, padding='same')",
    "Conv3d(2, 2, 3, padding=1, padding_mode='replicate')",
    "ConvTranspose3d(2, 3, 2, 2)",
    "ConvTranspose3d(2, 4, (3, 1, 2), (2, 1, 3), (1, 0, 0), (1, 0, 2), 2, False, (2, 1, 1))",
    "MaxPool3d(2)",
    "MaxPool3d((3, 2, 2), 2, (1, 0, 1), ceil_mode=True)",
    "AvgPool3d(2)",
    "AvgPool3d(3, 2, 1, ceil_mode=True, count_include_pad=False)",
    "AvgPool3d((3, 1, 2), 2, (1, 0, 0), True, divisor_override=5)",
    "AdaptiveAvgPool3d((2, None, 1))",
    "AdaptiveMaxPool3d((2, 3, 2))",
]


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("layer", LAYERS)
def test_3d_layers(agree, layer, batch):
    def run(t):
        module, x = t.randomized(eval(layer, vars(t.nn))), t.randn(*batch, 2, 5, 4, 6, grad=True)
        y = module(x).relu_()
        return repr(module), y, y.is_contiguous(), t.gradients(y, [x, *module.parameters()])

    agree(run)


def test_3d_indices_and_second_derivatives(agree):
    def run(t):
        x, w = t.randn(1, 2, 4, 3, 5, grad=True), t.randn(2, 2, 2, 2, 2, grad=True)
        ties = x.detach().round()
        return (
            t.F.max_pool3d(ties, (3, 2, 2), 1, 1, return_indices=True),
            t.F.adaptive_max_pool3d(ties, 2, return_indices=True),
            t.derivatives(t.F.conv_transpose3d(t.F.conv3d(x, w / 4), w / 4), [x, w]),
        )

    agree(run)


@pytest.mark.parametrize(
    "call", ["conv3d(x, w[:, :1])", "conv3d(x[:, :, :1], w)", "conv3d(x[0, 0], w)", "max_pool3d(x, (2, 2))"]
)
def test_3d_mistakes(both_raise, call):
    both_raise(lambda t: eval(call, vars(t.F), {"x": t.randn(1, 2, 3, 3, 3), "w": t.randn(2, 2, 2, 2, 2)}))


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    "mode, size", [("bilinear", (4, 5)), ("nearest", (4, 5)), ("bicubic", (4, 5)), ("bilinear", (3, 1, 4))]
)
def test_grid_sample(agree, mode, size, padding, corners):
    def run(t):
        x, grid = t.randn(2, 2, *size, grad=True), t.randn(2, *[3] * len(size), len(size), grad=True)
        y = t.F.grid_sample(x, 1.5 * grid, mode, padding, corners)
        return y, t.gradients(y, [x, grid])

    agree(run)


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("size", [(3, 4), (2, 1, 3)])
def test_affine_grid(agree, size, corners):
    def run(t):
        theta = t.randn(2, len(size), len(size) + 1, grad=True)
        grid = t.F.affine_grid(theta, (2, 1, *size), corners)
        return grid, t.gradients(grid, [theta])

    agree(run)


def lazy_model(nn):
    return nn.Sequential(
        nn.LazyConv2d(4, 3, groups=2),
        nn.LazyBatchNorm2d(),
        nn.LazyConvTranspose2d(2, 2),
        nn.Flatten(),
        nn.LazyLinear(3),
    )


def test_lazy_layers_train_with_an_earlier_optimizer(agree):
    def run(t):
        model, x = lazy_model(t.nn), t.randn(3, 2, 4, 4)
        optimizer = t.lib.optim.SGD(model.parameters(), 0.1)
        model.eval()(x)
        t.randomized(model).train()(x).square().mean().backward()
        optimizer.step()
        return repr(model), model.state_dict()

    agree(run)


def test_lazy_layers_are_initialised_and_load():
    model, x = lazy_model(nn), gradpy.randn(3, 2, 4, 4)
    other = copy.deepcopy(model)
    model(x)
    assert 0.8 < model[4].weight.abs().max() * 18**0.5 <= 1 and model[4].bias.any() and model[1].weight.eq(1).all()
    other.load_state_dict(model.state_dict())
    assert repr(other) == repr(model) and other.eval()(x).equal(model.eval()(x))


def test_lazy_tensors_say_so_until_the_first_call():
    model = lazy_model(nn)
    tensors = [model[0].weight, model[1].weight, model[1].running_mean, model[4].weight]
    assert all(map(nn.parameter.is_lazy, tensors)) and model[4].has_uninitialized_params()
    model(gradpy.randn(3, 2, 4, 4))
    assert [type(each) for each in tensors] == [nn.Parameter, nn.Parameter, gradpy.Tensor, nn.Parameter]
