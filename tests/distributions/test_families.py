"""Every family's formulas and KL divergences against PyTorch's, and its samples against its own law."""

import contextlib
import functools
import math
import pickle

import numpy as np
import pytest
import torch

import gradpy
from gradpy import distributions as D

pytestmark = [
    pytest.mark.usefixtures("on_cpu"),
    pytest.mark.filterwarnings("ignore:Singular sample detected"),  # PyTorch's, which it gives for every Wishart sample
]

# Each is built from tensors of shape (2, 3): `a` is signed, `b` is from 0.5 to 1.5, and `m` has two 3 by 3 covariances.
FAMILIES = [
    "Bernoulli(b / 2)",
    "Beta(2 * b, b[0] + 1)",
    "Binomial(7, logits=a)",
    "Cauchy(a, b)",
    "Chi2(3 * b)",
    "ContinuousBernoulli(logits=3 * a)",
    "Dirichlet(b)",
    "Exponential(b)",
    "FisherSnedecor(4 * b, 30 * b[0])",
    "Gamma(3 * b, b[0])",
    "GeneralizedPareto(a, b, a / 5)",
    "Geometric(b / 2)",
    "Gumbel(a, b)",
    "HalfCauchy(b)",
    "HalfNormal(b)",
    "InverseGamma(b + 8, b[0])",
    "Kumaraswamy(2 * b, b[0] + 1)",
    "LKJCholesky(4, b)",
    "Laplace(a, b)",
    "LogNormal(a, b / 3)",
    "LogisticNormal(a, b)",
    "LowRankMultivariateNormal(a, m[0, :, :2], b)",
    "MixtureSameFamily(Categorical(b), Gumbel(a, b))",
    "Multinomial(5, b)",
    "MultivariateNormal(a, m)",
    "NegativeBinomial(4 * b, logits=a)",
    "Normal(a, b)",
    "OneHotCategoricalStraightThrough(b)",
    "Pareto(b, b[0] + 8)",
    "Poisson(6 * b)",
    "RelaxedBernoulli(b[0, 0] + 1, logits=a)",
    "RelaxedOneHotCategorical(b[0, 0], b)",
    "StudentT(b + 9, a, b[0])",
    "Uniform(b / 4, b / 2)",
    "VonMises(a, 4 * b)",
    "Weibull(b, 3 * b[0])",
    "Wishart(b[:, 0] + 5, m)",
    "Wishart(6.0, precision_matrix=m[0])",
    "TransformedDistribution(Gamma(b, 1), [PowerTransform(-b), AffineTransform(a, -2)])",
    "TransformedDistribution(Normal(a, b), [SoftplusTransform(), AffineTransform(0, -b[0])])",
    "TransformedDistribution(Normal(a, b), [ReshapeTransform((2, 3), (6,)), CorrCholeskyTransform()])",
]
QUESTIONS = {
    **{name: lambda p, x, name=name: getattr(p, name) for name in ("mean", "mode", "variance", "stddev")},
    "entropy": lambda p, x: p.entropy(),
    "log_prob": lambda p, x: p.log_prob(x),
    "expand": lambda p, x: p.expand((4, *p.batch_shape)).log_prob(x[0]),
    "cdf": lambda p, x: p.cdf(x),
    "icdf": lambda p, x: p.icdf(x.sin().square() * 0.9 + 0.05),
    "enumerate_support": lambda p, x: p.enumerate_support(),
}
VALUES = np.random.default_rng(0).uniform(-1, 1, (2, 2, 2, 3))


def build(lib, text, dtype="float64", which=0):
    a, b = leaves = [lib.tensor(each.astype(dtype), requires_grad=True) for each in VALUES[which]]
    m = a[:, None] * a[..., None] + (b / 2 + 1).diag_embed()
    return eval(text, vars(lib.distributions), {"a": a, "b": b / 2 + 1, "m": m}), leaves


def with_gradients(lib, result, leaves):
    found = [result.detach().numpy()]
    if result.requires_grad and result.isfinite().all():
        weights = lib.tensor(np.asarray(np.random.default_rng(1).uniform(-1, 1, tuple(result.shape)), found[0].dtype))
        with contextlib.suppress(NotImplementedError):  # `gammainc` has none for its first argument
            found += [
                x.numpy() for x in lib.autograd.grad(result, leaves, weights, retain_graph=True, materialize_grads=True)
            ]
    return found


def assert_agree(ours, theirs, tolerance, label):
    assert len(ours) >= len(theirs), label
    for got, want in zip(ours, theirs):
        assert got.shape == want.shape, label
        np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=label)


def compare(text, questions, dtype, tolerance):
    torch.manual_seed(0)
    value = build(torch, text, dtype)[0].sample((4,)).numpy()

    def answer(lib, question):
        p, leaves = build(lib, text, dtype)
        return with_gradients(lib, QUESTIONS[question](p, lib.tensor(value)), leaves)

    for question in questions:
        try:
            theirs = answer(torch, question)
        except NotImplementedError:
            continue
        if (text[:4], question) != ("Kuma", "mode"):  # PyTorch's is NaN
            assert_agree(answer(gradpy, question), theirs, tolerance, question)


@pytest.mark.parametrize("text", FAMILIES)
def test_values_and_gradients(text):
    single = text.startswith("GeneralizedPareto")  # PyTorch's fails in float64
    compare(text, QUESTIONS, *(("float32", 1e-5) if single else ("float64", 2e-6)))


@pytest.mark.parametrize("text", [each for each in FAMILIES if each.startswith(("Continuous", "StudentT"))])
def test_values_and_gradients_on_the_gpu(text):
    with gradpy.device("gpu"):
        compare(text, ["log_prob", "variance"], "float32", 2e-5)


@pytest.mark.parametrize("text", FAMILIES)
def test_shapes_and_flags(text):
    def describe(lib):
        p = build(lib, text, "float32")[0]
        drawn = [p.sample(), p.expand((4, *p.batch_shape)).sample((2,)), *([p.rsample((5,))] if p.has_rsample else [])]
        samples = [(x.shape, str(x.dtype).split(".")[1], x.requires_grad, p.log_prob(x).shape) for x in drawn]
        support = type(p.support).__name__, p.support.event_dim, p.support.is_discrete
        return p.batch_shape, p.event_shape, samples, support, p.has_enumerate_support, set(p.arg_constraints)

    assert describe(gradpy) == describe(torch)
    with gradpy.no_grad():
        p = build(gradpy, text)[0]
        assert pickle.loads(pickle.dumps(p)).log_prob(x := p.sample()).equal(p.log_prob(x))


def assert_same_mean(ours, theirs):
    spread = np.sqrt(ours.var(0) / len(ours) + theirs.var(0) / len(theirs))
    assert (np.abs(ours.mean(0) - theirs.mean(0)) <= 4.5 * spread + 1e-6).all()


@pytest.mark.parametrize("text", [each for each in FAMILIES if not each.startswith("LKJ")])
def test_samples_follow_pytorchs(text):
    torch.manual_seed(0)
    ours, theirs = (build(lib, text, "float32")[0].sample((3000,)).numpy() for lib in (gradpy, torch))
    for level in np.quantile(theirs, [0.1, 0.5, 0.9], 0):
        assert_same_mean(ours <= level, theirs <= level)


def test_lkj_correlations_have_their_variance():
    lower = D.LKJCholesky(4, 1.5).sample((5000,))
    squares = D.utils.tril_matrix_to_vec(lower @ lower.mT, -1).square()
    assert_same_mean(squares.numpy(), np.full((1, 6), 1 / (2 * 1.5 + 4 - 1)))


@pytest.mark.parametrize("name", ["Beta", "Multinomial", "NegativeBinomial", "VonMises"])
def test_sampling_stays_on_the_gpu(name, gpu, monkeypatch):
    with gradpy.device("gpu"), gradpy.no_grad():
        p = build(gradpy, next(each for each in FAMILIES if each.startswith(name)), "float32")[0]
        monkeypatch.setattr(type(gpu), "download", lambda *_: pytest.fail("a value was read back"))
        assert p.sample((8,)).is_cuda


@functools.cache
def kept(lib, text, which):
    return build(lib, text, which=which)


def kl(lib, first, second):
    (p, leaves), (q, more) = kept(lib, first, 0), kept(lib, second, 1)
    return with_gradients(lib, lib.distributions.kl_divergence(p, q), leaves + more)


@pytest.mark.parametrize("first", FAMILIES)
def test_every_kl_divergence_of_pytorchs(first):
    for second in *FAMILIES, "Uniform(-b, 2 * b)", "Pareto(b / 20, b)":
        if "Wishart(b" not in first + second:  # PyTorch sums one of its terms over the batch
            try:
                theirs = kl(torch, first, second)[: 1 if "Wishart" in first else None]  # and drops part of its gradient
            except (NotImplementedError, RuntimeError):  # the latter for batches that do not broadcast
                continue
            assert_agree(kl(gradpy, first, second), theirs, 2e-6, second)


def test_an_exponential_family_gets_its_entropy_and_divergence():
    for text in FAMILIES:
        (p, leaves), (q, _) = build(gradpy, text), build(gradpy, text, which=1)
        if isinstance(p, D.ExponentialFamily):
            pairs = [(lambda: p._cross_entropy(q) - p._cross_entropy(p), lambda: D.kl_divergence(p, q))]  # noqa: B023
            if not isinstance(p, D.Beta | D.Dirichlet | D.Poisson):
                pairs += [(lambda: D.ExponentialFamily.entropy(p), p.entropy)]  # noqa: B023
            for general, special in pairs:
                results = [each().sum() for each in (general, special)]
                grads = [
                    gradpy.autograd.grad(each, leaves, retain_graph=True, materialize_grads=True) for each in results
                ]
                gradpy.testing.assert_close(*zip(results, grads), msg=text)


@pytest.mark.parametrize("text", ["Kumaraswamy(2.0, 3.0)", "Weibull(1.0, 2.0)"])
def test_the_mode_is_the_peak(text):
    p = eval(text, vars(D))
    assert p.log_prob(p.mode + gradpy.tensor([-0.01, 0, 0.01])).argmax() == 1


def test_moments_that_do_not_exist():
    for lib in gradpy, torch:
        p = lib.distributions.StudentT(lib.tensor([1.0, 2.0, 4.0]))
        np.testing.assert_equal([p.mean.tolist(), p.variance.tolist()], [[math.nan, 0, 0], [math.nan, math.inf, 2]])


@pytest.mark.parametrize("logit", [0, 1e-4, -0.0099, 0.011, -0.99, 1.01, 30, -200])
def test_the_continuous_bernoulli_is_accurate_at_every_logit(logit):
    x = (np.arange(200_000) + 0.5) / 200_000
    weights = torch.tensor(logit * x).softmax(0).numpy()
    p, mean = D.ContinuousBernoulli(logits=float(logit)), weights @ x
    found = [p.mean, p.variance, p.entropy(), p.cdf(gradpy.tensor(0.25)), p.cdf(p.icdf(gradpy.tensor(0.3)))]
    entropy = -weights @ np.log(weights * len(x))
    assert [each.item() for each in found] == pytest.approx(
        [mean, weights @ (x - mean) ** 2, entropy, weights[x < 0.25].sum(), 0.3], rel=2e-5, abs=2e-6
    )


def test_von_mises_samples_keep_a_tiny_spread():
    assert D.VonMises(0.0, 1e8).sample((4000,)).std().item() == pytest.approx(1e-4, rel=0.05)


def test_a_subclass_written_for_pytorch_can_expand():
    class Shifted(D.Normal):
        def expand(self, batch_shape, _instance=None):
            new = self._get_checked_instance(Shifted, _instance)
            new.table = self.table
            return super().expand(batch_shape, _instance=new)

    p = Shifted(0.0, 1.0)
    p.table = gradpy.ones(5)
    assert (p.expand((2,)).table.shape, p.expand((2,)).loc.shape) == ((5,), (2,))


@pytest.mark.parametrize(
    "text",
    [
        "Binomial(2.5, 0.5)",
        "Binomial(3, 0.5).log_prob(t(4.0))",
        "Chi2(0.0)",
        "Geometric(0.0)",
        "HalfNormal(1.0).log_prob(t(-1.0))",
        "LKJCholesky(1)",
        "LogNormal(0.0, -1.0)",
        "LowRankMultivariateNormal(t([0.0, 0.0]), t([[1.0]]), t([1.0, 1.0]))",
        "NegativeBinomial(2, 1.0)",
        "Pareto(2.0, 1.0).log_prob(t(1.0))",
        "Poisson(1.0).log_prob(t(0.5))",
        "Wishart(0.5, t([[1.0, 0.0], [0.0, 1.0]]))",
    ],
)
def test_bad_arguments(text):
    for lib in torch, gradpy:
        with pytest.raises(ValueError):
            eval(text, vars(lib.distributions), {"t": lib.tensor})


def test_every_name_of_pytorchs_is_here():
    for path in "", ".constraints", ".transforms", ".utils", ".kl":
        ours, theirs = (eval(f"lib.distributions{path}.__all__", {"lib": lib}) for lib in (gradpy, torch))
        assert set(theirs) <= set(ours)


def test_no_draws():
    assert D.Multinomial(0, gradpy.ones(2)).sample().tolist() == [0, 0]
    assert D.OneHotCategorical(gradpy.ones(2)).sample((0,)).shape == (0, 2)
