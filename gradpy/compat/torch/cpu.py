"""The questions that `torch.cuda` answers, for code that works on any kind of device."""


def is_available() -> bool:
    """Return True."""
    return True


def device_count() -> int:
    """Return 1."""
    return 1


def current_device() -> str:
    """Return "cpu"."""
    return "cpu"


def synchronize(device: object = None) -> None:
    """Return at once, as ops on cpu are never queued."""


set_device = synchronize
