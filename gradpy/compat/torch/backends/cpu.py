"""What libraries ask before they choose a vectorised path."""


def get_cpu_capability() -> str:
    """Return "DEFAULT": gradpy has no kernels for any one instruction set."""
    return "DEFAULT"
