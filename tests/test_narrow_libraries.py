"""The libraries above the ops, in 16 bits: no step may overflow, or round so often that the result drifts."""

import math

import numpy as np
import pytest

import gradpy
from gradpy import distributions as D
from gradpy import nn
from gradpy.inspection import summary
from gradpy.optim import swa_utils
from gradpy.testing import assert_close

halves = pytest.mark.parametrize("dtype", [gradpy.float16, gradpy.bfloat16], ids=str)


@halves
def test_initialisers(device, dtype):
    def filled(fill, *shape, **options):
        gradpy.manual_seed(0)
        narrow = fill(gradpy.empty(shape, dtype=dtype), **options)
        gradpy.manual_seed(0)
        return narrow, fill(gradpy.empty(shape), **options).to(dtype)

    assert_close(*filled(nn.init.trunc_normal_, 4000, std=0.02))
    assert_close(*filled(nn.init.orthogonal_, 4, 6))
    assert_close(*filled(nn.init.sparse_, 300, 2, sparsity=0.5, std=1))


def test_orthogonal_ignores_autocast(on_cpu):
    with gradpy.autocast("cpu"):
        weight = nn.init.orthogonal_(gradpy.empty(6, 6))
        assert gradpy.is_autocast_enabled("cpu")
    assert_close(weight @ weight.T, gradpy.eye(6))


@pytest.mark.parametrize("kinds", [("half",), ("bfloat16",), ("half", "float"), ("half", "bfloat16")], ids=str)
@pytest.mark.parametrize("size", [1e-4, 300, 60000])
def test_clipping_neither_overflows_nor_underflows(device, kinds, size):
    params = [gradpy.zeros(9, dtype=getattr(gradpy, kind)) for kind in kinds]
    for each in params:
        each.grad = gradpy.full_like(each, size)
    before = gradpy.cat([each.grad for each in params])
    exact, limit = math.hypot(*before.tolist()), min(size, 1)
    norm = nn.utils.clip_grad_norm_(params, limit, error_if_nonfinite=True)
    assert_close(norm, gradpy.tensor(exact).to(before.dtype))
    assert math.hypot(*gradpy.cat([each.grad for each in params]).tolist()) == pytest.approx(limit, rel=0.01)


@pytest.mark.parametrize("utils", [nn.utils, nn.utils.parametrizations])
def test_normed_weights(on_cpu, utils):
    layer = utils.weight_norm(nn.Linear(4, 1, bias=False).half())
    length, direction = layer.parameters()
    nn.init.constant_(length, 100), nn.init.constant_(direction, 1e-4)
    assert layer(gradpy.eye(4).half()).flatten().tolist() == [50] * 4
    layer = utils.spectral_norm(nn.Linear(4, 3).bfloat16(), n_power_iterations=20)
    layer(gradpy.ones(4).bfloat16()).sum().backward()
    assert layer.weight.dtype is gradpy.bfloat16
    assert np.linalg.norm(layer.weight.float().numpy(force=True), 2) == pytest.approx(1, abs=0.02)


def test_spectral_norm_of_a_zero_vector(on_cpu):
    layer = nn.utils.parametrizations.spectral_norm(nn.LayerNorm(2).half(), "bias")
    assert layer.bias.tolist() == [0, 0]


@halves
@pytest.mark.parametrize("scale", [0.01, 500])
def test_lbfgs_converges_and_resumes(on_cpu, dtype, scale):
    x = gradpy.zeros(3, dtype=dtype, requires_grad=True)
    optimizer = gradpy.optim.LBFGS([x], max_iter=4, line_search_fn="strong_wolfe")

    def closure():
        x.grad = None
        loss = (scale * gradpy.tensor([1, 4, 9]) * (x.float() - 0.125) ** 2).sum()
        loss.backward()
        return loss

    for _ in range(5):
        optimizer.step(closure)
        optimizer.load_state_dict(optimizer.state_dict())
    assert x.tolist() == pytest.approx([0.125] * 3, abs=2e-3)


@halves
@pytest.mark.parametrize("rule", [swa_utils.get_swa_avg_fn(), swa_utils.get_ema_avg_fn(0.998)], ids=["swa", "ema"])
def test_averages_round_once(on_cpu, dtype, rule):
    average, value = (gradpy.randn(2, 200) * 10000).to(dtype)
    count = gradpy.tensor(2)
    assert rule(average, value, count).equal(rule(average.float(), value.float(), count).to(dtype))
    assert rule(average, average, count).equal(average)


@halves
def test_sparse_sums_are_wide(device, dtype):
    matrix = gradpy.sparse_coo_tensor(gradpy.zeros(2, 2560), gradpy.ones(2560), (1, 1))
    matrix = matrix.half() if dtype is gradpy.float16 else matrix.bfloat16()
    dense = gradpy.ones(1, 1, dtype=dtype, requires_grad=True)
    (product := matrix @ dense).backward()
    for each in product, dense.grad, matrix.to_dense(), matrix.coalesce().values():
        assert (each.dtype, each.item()) == (dtype, 2560)
    assert (matrix @ dense.float()).dtype is gradpy.float32


@halves
def test_summary_and_profiler(dtype):
    model = nn.Linear(4, 2).to(dtype)
    assert summary(model, (1, 4)).param_bytes == 20
    with gradpy.profiler.profile(record_shapes=True, profile_memory=True) as profile:
        model(gradpy.ones(1, 4, dtype=dtype))
    assert "matmul" in profile.key_averages().table()


MAKERS = {
    "Normal": lambda x: D.Normal(x, 2),
    "Uniform": lambda x: D.Uniform(-x, 9),
    "Laplace": lambda x: D.Laplace(x, x),
    "Exponential": D.Exponential,
    "Bernoulli": lambda x: D.Bernoulli(logits=x),
    "Categorical": lambda x: D.Categorical(x.expand(50, 3).cumsum(0) + 1),
    "OneHotCategorical": lambda x: D.OneHotCategorical(logits=x),
    "Gamma": lambda x: D.Gamma(x * 256, x),
    "Beta": lambda x: D.Beta(x * 8, 16),
    "Dirichlet": lambda x: D.Dirichlet(x * 2),
    "MultivariateNormal": lambda x: D.MultivariateNormal(x, x.diag() + 0.5),
}


@halves
@pytest.mark.parametrize("name", MAKERS)
def test_distributions(on_cpu, dtype, name):
    x = gradpy.tensor([0.5, 1, 3])
    narrow, wide = MAKERS[name](x.to(dtype)), MAKERS[name](x)
    wide._validate_args = False
    sample = narrow.sample((8,))
    assert sample.dtype is (gradpy.int64 if name == "Categorical" else dtype)
    if name != "Beta":  # whose `1 - value` rounds
        expected = wide.log_prob(sample.float() if sample.is_floating_point() else sample)
        assert_close(narrow.log_prob(sample), expected.to(dtype), rtol=0.03, atol=0.03)
    assert_close(narrow.entropy(), wide.entropy().to(dtype), rtol=0.03, atol=0.03)


@halves
def test_sparse_dirichlet_samples_stay_in_their_support(device, dtype):
    shares = D.Dirichlet(gradpy.full((500,), 0.002, dtype=dtype))
    assert shares.log_prob(shares.sample((4,))).isfinite().all()


@pytest.mark.parametrize("dtype", [gradpy.float64, gradpy.bfloat16], ids=str)
def test_numbers_take_the_default_dtype(on_cpu, dtype):
    gradpy.set_default_dtype(dtype)
    try:
        made = [D.Normal(0, 1).sample(), D.Categorical(logits=gradpy.arange(2)).probs]
        made.append(gradpy.vision.transforms.ToTensor()(np.ones((1, 1), "uint8")))
    finally:
        gradpy.set_default_dtype(gradpy.float32)
    assert [each.dtype for each in made] == [dtype] * 3
