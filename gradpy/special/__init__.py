"""Special functions. Many are also in `gradpy` itself, some under other names."""

from gradpy.ops.binary import xlogy
from gradpy.ops.reduction import logsumexp
from gradpy.ops.softmax import log_softmax, softmax
from gradpy.ops.special import i0, igamma, igammac, mvlgamma, polygamma, sinc
from gradpy.ops.unary import digamma, erf, erfc, erfinv, exp2, expm1, lgamma, log1p, logit, round, sigmoid
from gradpy.special import polynomials, probability, waves
from gradpy.special.polynomials import *
from gradpy.special.probability import *
from gradpy.special.waves import *

expit, gammaln, multigammaln, psi = sigmoid, lgamma, mvlgamma, digamma
gammainc, gammaincc, modified_bessel_i0, modified_bessel_i1 = igamma, igammac, i0, waves.i1

__all__ = [
    "digamma", "erf", "erfc", "erfinv", "exp2", "expit", "expm1", "gammainc", "gammaincc", "gammaln", "i0", "log1p",
    "log_softmax", "logit", "logsumexp", "modified_bessel_i0", "modified_bessel_i1", "multigammaln", "polygamma", "psi",
    "round", "sinc", "softmax", "xlogy",
]  # fmt: skip
__all__ += polynomials.__all__
__all__ += probability.__all__
__all__ += waves.__all__
