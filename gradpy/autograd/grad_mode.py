"""The switches for recording gradients. They are defined in the engine, which reads them at every op."""

from gradpy.engine.grad_mode import enable_grad, inference_mode, is_grad_enabled, no_grad, set_grad_enabled

__all__ = ["enable_grad", "inference_mode", "is_grad_enabled", "no_grad", "set_grad_enabled"]
