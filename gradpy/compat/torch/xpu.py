"""What scripts ask as they look for a device. An Intel GPU is "cuda" here, like any other."""


def is_available() -> bool:
    """Return False."""
    return False


def device_count() -> int:
    """Return 0."""
    return 0
