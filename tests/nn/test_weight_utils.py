import pytest

import gradpy
from gradpy import nn

pytestmark = [
    pytest.mark.usefixtures("on_cpu"),
    pytest.mark.filterwarnings("ignore::FutureWarning"),  # PyTorch's, about weight_norm
]


def test_parameters_as_a_vector(agree):
    def run(t):
        layer = t.randomized(t.nn.Linear(3, 2))
        vector = t.nn.utils.parameters_to_vector(layer.parameters())
        gradients = t.gradients(vector, list(layer.parameters()))
        t.nn.utils.vector_to_parameters(t.randn(8), layer.parameters())
        return vector, gradients, layer.state_dict(), layer.weight.is_leaf

    agree(run)


@pytest.mark.parametrize(("name", "dim"), [("weight", 0), ("weight", 1), ("weight", None), ("bias", 0)])
def test_weight_norm(agree, name, dim):
    def run(t):
        layer, x = t.nn.utils.weight_norm(t.randomized(t.nn.Conv2d(2, 3, 2)), name, dim), t.randn(1, 2, 3, 3)
        start = {key: value.clone() for key, value in layer.state_dict().items()}
        y = t.randomized(layer)(x)
        gradients = t.gradients(y, list(layer.parameters()))
        return start, y, gradients, t.nn.utils.remove_weight_norm(layer, name).state_dict(), layer(x)

    agree(run)


@pytest.mark.parametrize("settings", [{}, {"n_power_iterations": 3, "dim": 1}], ids=str)
def test_spectral_norm(agree, settings):
    def run(t):
        layer, x = t.randomized(t.nn.utils.spectral_norm(t.nn.Conv2d(2, 3, 2), **settings)), t.randn(1, 2, 3, 3)
        for buffer in layer.buffers():
            buffer.copy_(t.randn(*buffer.shape))
        y = layer(x) + layer(x) + layer.eval()(x)
        results = y, t.gradients(y, list(layer.parameters())), layer.state_dict()
        return results, t.nn.utils.remove_spectral_norm(layer).state_dict(), layer(x)

    agree(run)


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (lambda t: t.nn.utils.weight_norm(t.nn.utils.weight_norm(t.nn.Linear(2, 2))), "twice"),
        (lambda t: t.nn.utils.remove_weight_norm(t.nn.Linear(2, 2)), "'weight'"),
        (lambda t: t.nn.utils.spectral_norm(t.nn.Linear(2, 2), n_power_iterations=0), "n_power_iterations"),
        (lambda t: t.nn.utils.vector_to_parameters(t.randn(5), t.nn.Linear(2, 2).parameters()), "6 values"),
    ],
)
def test_bad_input(both_raise, run, cause):
    assert cause in both_raise(run)


@pytest.mark.parametrize("layer", ["Conv1d(2, 3, 2)", "ConvTranspose1d(2, 3, 2, bias=False)", "Linear(2, 3)"])
def test_a_batch_norm_folds_into_the_layer_before(agree, layer):
    def run(t):
        first, norm = t.randomized(eval(layer, vars(t.nn))).eval(), t.randomized(t.nn.BatchNorm1d(3))
        norm(t.randn(4, 3))
        if "Linear" in layer:
            fused = t.nn.utils.fuse_linear_bn_eval(first, norm.eval())
        else:
            fused = t.nn.utils.fuse_conv_bn_eval(first, norm.eval(), "Transpose" in layer)
        return fused.state_dict(), fused.bias.requires_grad, first.state_dict()

    agree(run)


def test_skip_init_launches_nothing(launches):
    made = []
    assert launches(lambda: made.append(nn.utils.skip_init(nn.Linear, 3, 2, device="gpu"))) == 0
    assert made[0].weight.is_cuda and made[0].weight.shape == (2, 3)
    with pytest.raises(RuntimeError, match="device"):
        nn.utils.skip_init(nn.ReLU)


def test_only_convolutions_change_their_memory_format():
    model = nn.Sequential(nn.Conv2d(2, 3, 2, device="cpu"), nn.Conv3d(2, 3, 2, device="cpu"))
    nn.utils.convert_conv2d_weight_memory_format(model, gradpy.channels_last)
    assert model[0].weight.stride() == (8, 1, 4, 2) and model[1].weight.is_contiguous()
