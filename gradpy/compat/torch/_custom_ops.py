"""The older way to define an op. `torch.library` is the one that works."""

from gradpy.compat.lacking import declare

declare(globals(), "get_ctx")
