"""Mixed precision: 16-bit products and activations, with float32 parameters."""

from gradpy.amp.autocast_mode import autocast, custom_bwd, custom_fwd, is_autocast_available
from gradpy.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]
