"""`gradpy.amp` with the older signatures, which take no device."""

from gradpy.cuda.amp.autocast_mode import autocast, custom_bwd, custom_fwd
from gradpy.cuda.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]
