"""Sharded training, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(
    globals(),
    "ModuleWrapPolicy enable_wrap lambda_auto_wrap_policy size_based_auto_wrap_policy "
    "transformer_auto_wrap_policy wrap",
)
