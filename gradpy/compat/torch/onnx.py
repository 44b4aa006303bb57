"""What models ask about ONNX export, which gradpy lacks."""


def is_in_onnx_export() -> bool:
    """Return False."""
    return False
