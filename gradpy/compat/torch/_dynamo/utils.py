"""What libraries ask before they put generated code in place of a kernel."""


def is_compile_supported(device_type: str) -> bool:
    """Return False: `compile` replays kernels, and cannot make a large intermediate result disappear."""
    return False
