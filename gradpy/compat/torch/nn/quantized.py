"""Quantization, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(globals(), "Conv2d FloatFunctional Linear")
