"""Mixed precision, as scripts ask for it. gradpy runs them in float32, where no loss needs scaling."""

from gradpy.amp.autocast_mode import autocast, custom_bwd, custom_fwd
from gradpy.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]
