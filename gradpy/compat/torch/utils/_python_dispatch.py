"""Taking over ops below autograd, which gradpy lacks. `overrides` does it above."""

from gradpy.compat.lacking import declare

declare(globals(), "TorchDispatchMode")


def is_traceable_wrapper_subclass(value: object) -> bool:
    """Return False: no tensor is only a wrapper of others."""
    return False
