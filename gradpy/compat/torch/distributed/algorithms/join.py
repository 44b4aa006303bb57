"""Training on uneven inputs, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(globals(), "Join Joinable JoinHook")
