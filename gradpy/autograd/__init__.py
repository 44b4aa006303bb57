"""Computing gradients, defining ops with their own gradients, and checking them."""

from gradpy.autograd import forward_ad, functional, graph
from gradpy.autograd.anomaly import detect_anomaly, is_anomaly_check_nan_enabled, is_anomaly_enabled, set_detect_anomaly
from gradpy.autograd.function import Function
from gradpy.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from gradpy.autograd.gradcheck import GradcheckError, gradcheck, gradgradcheck
from gradpy.autograd.gradients import grad
from gradpy.autograd.variable import Variable
from gradpy.ops.gradients import backward

__all__ = [
    "Function", "GradcheckError", "Variable", "backward", "enable_grad", "grad", "gradcheck", "gradgradcheck",
    "forward_ad", "functional", "graph", "inference_mode", "no_grad", "set_grad_enabled",
    "detect_anomaly", "is_anomaly_check_nan_enabled", "is_anomaly_enabled", "set_detect_anomaly",
]  # fmt: skip
